// The charts over time. Each has its figures as a table too, for the keyboard and for screen readers.

const AXIS = { stroke: "#7b8491", grid: { stroke: "#8883", width: 1 }, ticks: { show: false } };
let charts = [];

function dropCharts() {
  for (const drop of charts) drop();
  charts = [];
}

function chart(title, rows, timeOf, series, shape) {
  if (!rows.length) return half(section(title, quiet("Nothing so far.")));
  const frame = element("div", { role: "img", "aria-label": `${title}. The figures are in the table below.` });
  const options = {
    width: 300,
    height: 190,
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
    scales: {
      x: { range: (_, first, last) => [Math.min(first, last - 4 * 86400) - 43200, last + 43200] },
      y: { range: (_, __, most) => [0, most * 1.1 || 1] },
    },
    axes: [AXIS, { ...AXIS, size: 60 }],
    series: [{ label: "UTC" }, ...series.map(({ label, colour }) => ({ label, stroke: colour, ...shape(colour) }))],
  };
  const plot = new uPlot(options, [rows.map(timeOf), ...series.map(({ of }) => rows.map(of))], frame);
  const watcher = new ResizeObserver(() => requestAnimationFrame(() => plot.setSize({ width: frame.clientWidth, height: options.height })));
  watcher.observe(frame);
  charts.push(() => [watcher.disconnect(), plot.destroy()]);
  const columns = { When: (row) => stamp(timeOf(row)), ...Object.fromEntries(series.map(({ label, of }) => [label, of])) };
  const figures = element("details", {}, element("summary", {}, "Figures"), table(rows.toReversed(), columns, 14));
  return half(section(title, frame, figures));
}

const findingsChart = () => chart("Findings over time", pool.trend, (row) => row.time, [
  { label: "Critical", colour: "#d0453a", of: (row) => row.critical },
  { label: "Warning", colour: "#c47a10", of: (row) => row.warning },
  { label: "Nodes not seen", colour: "#8a5fd0", of: (row) => row.unseen },
], () => ({ width: 2 }));

const lossChart = () => chart("Core-hours lost to orphans each day", pool.lost_by_day, (row) => row.day, [
  { label: "Core-hours", colour: "#3d7fd0", of: (row) => hours(row.seconds) },
], (colour) => ({ fill: colour, width: 0, points: { show: false }, paths: uPlot.paths.bars({ size: [0.8, 40] }) }));
