// The charts over time. Each has its figures as a table too, for the keyboard and for screen readers.

const AXIS = { stroke: "#7b8491", grid: { stroke: "#8883", width: 1 }, ticks: { show: false } };
const CHART_HEIGHT = 190;
const FIGURES_AT_ONCE = 14;
let charts = [];

function dropCharts() {
  for (const { watcher, plot } of charts) {
    watcher.disconnect();
    plot.destroy();
  }
  charts = [];
}

// At least four days, with half a day's margin on each side.
function timeRange(_plot, first, last) {
  const day = SECONDS_IN.d;
  return [Math.min(first, last - 4 * day) - day / 2, last + day / 2];
}

function valueRange(_plot, _least, most) {
  if (!most) {
    return [0, 1];
  }
  return [0, most * 1.1];
}

function drawChart(frame, rows, timeOf, series) {
  const options = {
    width: 300,
    height: CHART_HEIGHT,
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
    scales: { x: { range: timeRange }, y: { range: valueRange } },
    axes: [AXIS, { ...AXIS, size: 60 }],
    series: [{ label: "UTC" }],
  };
  const values = [rows.map(timeOf)];
  for (const { label, style, figureOf } of series) {
    options.series.push({ label, ...style });
    values.push(rows.map(figureOf));
  }
  const plot = new uPlot(options, values, frame);
  const fitToFrame = () => plot.setSize({ width: frame.clientWidth, height: CHART_HEIGHT });
  const watcher = new ResizeObserver(() => requestAnimationFrame(fitToFrame));
  watcher.observe(frame);
  charts.push({ watcher, plot });
}

function chart(title, rows, timeOf, series) {
  if (!rows.length) {
    return halfWidth(section(title, quiet("Nothing so far.")));
  }
  const frame = element("div", { role: "img", "aria-label": `${title}. The figures are in the table below.` });
  drawChart(frame, rows, timeOf, series);
  const columns = { When: column((row) => stamp(timeOf(row))) };
  for (const { label, figureOf } of series) {
    columns[label] = column(figureOf);
  }
  const figures = folded("Figures", table(rows.toReversed(), columns, FIGURES_AT_ONCE));
  return halfWidth(section(title, frame, figures));
}

function lineStyle(colour) {
  return { stroke: colour, width: 2 };
}

function barStyle(colour) {
  const paths = uPlot.paths.bars({ size: [0.8, 40] });
  return { stroke: colour, fill: colour, width: 0, points: { show: false }, paths };
}

function findingsChart() {
  const series = [
    { label: "Critical", style: lineStyle("#d0453a"), figureOf: (row) => row.critical },
    { label: "Warning", style: lineStyle("#c47a10"), figureOf: (row) => row.warning },
    { label: "Nodes not seen", style: lineStyle("#8a5fd0"), figureOf: (row) => row.unseen },
  ];
  return chart("Findings over time", pool.trend, (row) => row.time, series);
}

function lossChart() {
  const series = [{ label: "Core-hours", style: barStyle("#3d7fd0"), figureOf: (row) => hours(row.seconds) }];
  return chart("Core-hours lost to orphans each day", pool.lost_by_day, (row) => row.day, series);
}
