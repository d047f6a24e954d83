// The charts over time. Each has its figures as a table too, for the keyboard and for screen readers.

const AXIS_COLOUR = "#7b8491";
const AXIS = { stroke: AXIS_COLOUR, grid: { stroke: "#8883", width: 1 }, ticks: { show: false } };
const CHART_HEIGHT = 190;
const FIGURES_AT_ONCE = 14;
const FEWEST_STEPS = 4;
const WHOLE_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 1e6];
let chartsToDraw = [];
let drawnCharts = [];

// It is made from the rows and not by uPlot, which gives a single point a range of years.
function timeRange({ rows, step, marks }) {
  const last = Math.max(rows.at(-1).time, ...marks.map((mark) => mark.ended));
  return [Math.min(rows[0].time, last - FEWEST_STEPS * step) - step / 2, last + step / 2];
}

function valueRange(_plot, _least, most) {
  if (!most) {
    return [0, 1];
  }
  return [0, most * 1.2];
}

function timeLabels(_plot, times, _axis, _space, step) {
  if (step < SECONDS_IN.d) {
    return times.map((time) => `${date(time).slice(5)} ${timeOfDay(time)}`);
  }
  return times.map(date);
}

// A band for each, with its playbook's name where there is room.
function drawMarks(plot, marks) {
  const { ctx: canvas, bbox: box } = plot;
  let freeUpTo = box.left + box.width;
  canvas.save();
  canvas.font = `${12 * uPlot.pxRatio}px system-ui, sans-serif`;
  canvas.textAlign = "right";
  canvas.textBaseline = "bottom";
  for (const mark of marks.filter((one) => one.ended >= plot.scales.x.min)) {
    const left = Math.max(box.left, plot.valToPos(mark.began, "x", true));
    const right = plot.valToPos(mark.ended, "x", true);
    canvas.fillStyle = "#3d7fd033";
    canvas.fillRect(left, box.top, right - left, box.height);
    canvas.fillStyle = "#3d7fd0";
    canvas.fillRect(left, box.top, 2 * uPlot.pxRatio, box.height);
    const width = canvas.measureText(mark.playbook).width;
    const labelEnd = Math.min(left + width / 2, box.left + box.width);
    if (labelEnd <= freeUpTo) {
      canvas.fillText(mark.playbook, labelEnd, box.top);
      freeUpTo = labelEnd - width * 1.2;
    }
  }
  canvas.restore();
}

function plotOptions(chart, width) {
  const { rows, showTime, showValue, lines, marks, valueSteps } = chart;
  // Without the pointer, the legend has the last row.
  const legend = (show) => (_plot, _value, _series, index) => show(rows[index ?? rows.length - 1]);
  const series = [{ label: "When", value: legend(showTime) }];
  for (const { label, style, figureOf } of lines) {
    series.push({ label, ...style, value: legend((row) => (row.isGap ? "not known" : showValue(figureOf(row)))) });
  }
  return {
    width,
    height: CHART_HEIGHT,
    padding: [18, 36, 0, 0],
    tzDate: (time) => uPlot.tzDate(new Date(time * 1000), "Etc/UTC"),
    cursor: { drag: { x: false } },
    scales: { x: { range: timeRange(chart) }, y: { range: valueRange } },
    axes: [
      { ...AXIS, size: 30, space: 95, values: timeLabels },
      { ...AXIS, size: 64, incrs: valueSteps, values: (_plot, values) => values.map(showValue) },
    ],
    series,
    hooks: { draw: [(plot) => drawMarks(plot, marks)] },
  };
}

// Once their frames are in the page, and have a width.
function drawCharts() {
  for (const { watcher, plot } of drawnCharts) {
    watcher.disconnect();
    plot.destroy();
  }
  drawnCharts = [];
  for (const { frame, chart } of chartsToDraw) {
    const values = [chart.rows.map((row) => row.time)];
    for (const { figureOf } of chart.lines) {
      values.push(chart.rows.map((row) => (row.isGap ? null : figureOf(row))));
    }
    const plot = new uPlot(plotOptions(chart, frame.clientWidth), values, frame);
    const fitToFrame = () => plot.setSize({ width: frame.clientWidth, height: CHART_HEIGHT });
    const watcher = new ResizeObserver(() => requestAnimationFrame(fitToFrame));
    watcher.observe(frame);
    drawnCharts.push({ watcher, plot });
  }
  chartsToDraw = [];
}

// Each row has a time, and is about one step. The table has a column for each line, unless it is given others.
function chartParts(title, given) {
  const chart = { step: SECONDS_IN.d, showTime: (row) => date(row.time), showValue: number, marks: [], ...given };
  const frame = element("div", { role: "img", "aria-label": `${title}. The figures are in the table below.` });
  chartsToDraw.push({ frame, chart });
  const ofLines = {};
  for (const { label, figureOf } of chart.lines) {
    ofLines[label] = column(figureOf);
  }
  const columns = { When: column(chart.showTime), ...(chart.columns ?? ofLines) };
  const newestFirst = chart.rows.filter((row) => !row.isGap).reverse();
  return [frame, folded("Figures", table(newestFirst, columns, FIGURES_AT_ONCE))];
}

// Without its point, a row between two gaps would not show.
function lineStyle(colour, pointSize = 4) {
  return { stroke: colour, width: 2, points: { show: true, size: pointSize, fill: colour } };
}

function barStyle(colour) {
  const paths = uPlot.paths.bars({ size: [0.8, 40] });
  return { stroke: colour, fill: colour, width: 0, points: { show: false }, paths };
}

function findingsChart() {
  const title = "Findings over time";
  if (!pool.trend.length) {
    return section(title, nothingSoFar("No node has been audited yet."));
  }
  // A first run has only points, and no other may cover the critical one.
  const criticalStyle = pool.trend.length === 1 ? lineStyle("#d0453a", 10) : lineStyle("#d0453a");
  const lines = [
    { label: "Critical", style: criticalStyle, figureOf: (row) => row.critical },
    { label: "Warning", style: lineStyle("#c47a10"), figureOf: (row) => row.warning },
    { label: "Nodes not seen", style: lineStyle("#8a5fd0"), figureOf: (row) => row.unseen },
  ];
  const showTime = (row) => stamp(row.time);
  return section(title, chartParts(title, { rows: pool.trend, lines, showTime, valueSteps: WHOLE_STEPS }));
}

function lossChart() {
  const title = "Core-hours lost to orphans each day";
  if (!pool.lost_by_day.length) {
    return section(title, nothingSoFar("No run has seen an orphan use CPU."));
  }
  const rows = pool.lost_by_day.map(({ day, seconds }) => ({ time: day, seconds }));
  const lines = [{ label: "Core-hours", style: barStyle("#3d7fd0"), figureOf: (row) => hours(row.seconds) }];
  return section(title, chartParts(title, { rows, lines }));
}

// Each point is in the middle of its day or hour. The line breaks where no run is known.
function ratePoints(rates, step) {
  const points = [];
  for (const { time: began, runs, failed } of rates.filter((rate) => rate.runs > 0)) {
    const before = points.at(-1);
    if (before && began > before.began + step) {
      points.push({ began: before.began + step, time: before.time + step, isGap: true });
    }
    points.push({ began, time: began + step / 2, runs, failed });
  }
  return points;
}

function rateChart(title, rates, step, showStart) {
  const rows = ratePoints(rates, step);
  if (!rows.length) {
    return null;
  }
  return chartParts(title, {
    rows,
    step,
    showTime: (row) => showStart(row.began),
    showValue: percent,
    lines: [{ label: "Failed", style: lineStyle("#d0453a"), figureOf: (row) => row.failed / row.runs }],
    columns: OUTCOME_COLUMNS,
    marks: pool.failures.marks,
  });
}

function rateByDayChart() {
  return rateChart("Failure rate by day", pool.failures.by_day, SECONDS_IN.d, date);
}

function rateByHourChart() {
  return rateChart("Failure rate by hour", pool.failures.by_hour, SECONDS_IN.h, stamp);
}
