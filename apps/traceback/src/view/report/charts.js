// Draws one event's charts with uPlot. `chart_data.rs` makes the `event`, and each `chart` in it.
// Times are microseconds from the trigger, or samples if the run has no times. `event.x` has those of the points.

// The time axis is repeated under so many charts, and under the last.
const CHARTS_PER_TIME_AXIS = 6;
// A mark beyond the zoomed range is drawn this many pixels outside the plot, where it is clipped.
const OFF_PLOT_PIXELS = 9;
const GAP_TICK_PIXELS = 4;
// The vertical axis reaches this factor above the highest level or threshold.
const HEADROOM = 1.08;
// Added to a colour's six hexadecimal digits, this makes it translucent.
const BAND_ALPHA = "66";
const BYTES_PER_LEVEL = 3;

// The plots of the event that is shown.
let plots = [];

function drawCharts(event) {
  for (const plot of plots) plot.destroy();
  byId("charts").replaceChildren();
  plots = [];
  if (event.x.length === 0) return;
  for (const [position, chart] of event.charts.entries()) {
    const count = position + 1;
    const hasTimeAxis = count % CHARTS_PER_TIME_AXIS === 0 || count === event.charts.length;
    plots.push(addChart(event, chart, hasTimeAxis));
  }
}

function zoom(min, max) {
  for (const plot of plots) plot.setScale("x", { min, max });
}

function fitChartsToWindow() {
  for (const plot of plots) plot.setSize({ width: plot.root.parentNode.clientWidth, height: plot.height });
}

// Each level is the top three bytes of a float, in base64. A missing one is NaN there, and null for uPlot.
function unpackLevels(text) {
  const bytes = atob(text);
  const float = new DataView(new ArrayBuffer(4));
  const levels = [];
  for (let start = 0; start < bytes.length; start += BYTES_PER_LEVEL) {
    for (let byte = 0; byte < BYTES_PER_LEVEL; byte++) float.setUint8(byte, bytes.charCodeAt(start + byte));
    const level = float.getFloat32(0);
    levels.push(Number.isNaN(level) ? null : level);
  }
  return levels;
}

// Adds one counter's chart to the page: a line for its highs, one for its lows, and a band between them.
function addChart(event, chart, hasTimeAxis) {
  const highs = unpackLevels(chart.high);
  const lows = chart.low ? unpackLevels(chart.low) : highs;

  const reading = element("span");
  reading.className = "muted reading";
  const holder = element("div");
  const row = element("div", element("div", element("b", chart.name), reading), holder);
  row.className = "chart";
  byId("charts").append(row);

  function showReading(plot) {
    const point = plot.cursor.idx;
    const isPointedAt = typeof point === "number";
    const origin = event.span ? "start" : "trigger";
    reading.textContent = isPointedAt ? readingText(chart, lows[point], highs[point]) : "";
    byId("cursor").textContent = isPointedAt ? `${offsetText(event, event.x[point])} from the ${origin}` : "";
  }

  function levelRange(_plot, _least, most) {
    const top = Math.max(most ?? 0, ...chart.thresholds) * HEADROOM;
    return [0, top || 1];
  }

  const stroke = colour(chart.onset === null ? "still" : "line");
  const line = { stroke, width: 1.25, points: { show: false } };
  const options = {
    width: holder.clientWidth,
    height: hasTimeAxis ? 98 : 74,
    padding: [8, 24, hasTimeAxis ? 0 : 6, 0],
    legend: { show: false },
    cursor: { y: false, sync: { key: "event" }, points: { size: 5 } },
    scales: { x: { time: false }, y: { range: levelRange } },
    axes: axesOf(event, chart, hasTimeAxis),
    series: [{}, line, line],
    bands: [{ series: [1, 2], fill: stroke + BAND_ALPHA }],
    hooks: { drawClear: [(plot) => drawMarks(plot, event, chart)], setCursor: [showReading] },
  };
  return new uPlot(options, [event.x, highs, lows], holder);
}

function readingText(chart, low, high) {
  if (high === null) return "no value";
  const lowText = inUnits(chart, low);
  const highText = inUnits(chart, high);
  return lowText === highText ? highText : `${lowText} to ${highText}`;
}

// A chart with no time axis of its own keeps that axis's grid lines.
function axesOf(event, chart, hasTimeAxis) {
  const style = {
    stroke: colour("muted"),
    font: "11px system-ui, sans-serif",
    ticks: { show: false },
    grid: { stroke: colour("rule"), width: 1 },
  };
  const timeLabels = (_plot, times) => times.map((time) => (hasTimeAxis ? offsetText(event, time) : ""));
  const levelLabels = (_plot, levels) => levels.map((level) => inUnits(chart, level));
  return [
    { ...style, size: hasTimeAxis ? 30 : 0, space: 90, values: timeLabels },
    { ...style, size: 104, space: 22, values: levelLabels },
  ];
}

// Draws what lies behind a chart's lines: the event, the gaps, the trigger, the onset and the thresholds.
function drawMarks(plot, event, chart) {
  const { ctx: canvas, bbox: box } = plot;
  // The canvas counts the device's pixels, of which this many make one of the page's.
  const pixel = devicePixelRatio;

  function xOf(time) {
    const x = plot.valToPos(time, "x", true);
    return clamp(x, box.left - OFF_PLOT_PIXELS, box.left + box.width + OFF_PLOT_PIXELS);
  }

  function shade(colourName, left, width, height = box.height) {
    canvas.fillStyle = colour(colourName);
    canvas.fillRect(left, box.top, Math.max(width, pixel), height);
  }

  canvas.save();
  canvas.beginPath();
  canvas.rect(box.left, box.top, box.width, box.height + pixel);
  canvas.clip();

  const trigger = xOf(0);
  if (!event.span) shade("event", trigger, xOf(event.x.at(-1)) - trigger);
  for (const [start, end] of event.gaps) {
    // Over a long span, brief gaps would cover the lines, so they are only ticks.
    const width = xOf(end) - xOf(start);
    shade("gap", xOf(start), width, event.span && width < pixel ? GAP_TICK_PIXELS * pixel : box.height);
  }
  if (!event.span) shade("trigger", trigger, pixel);
  if (chart.onset !== null) shade("onset", xOf(chart.onset) - pixel, 2 * pixel);
  drawThresholds(plot, chart.thresholds, pixel);
  canvas.restore();
}

function drawThresholds(plot, thresholds, pixel) {
  const { ctx: canvas, bbox: box } = plot;
  canvas.strokeStyle = colour("threshold");
  canvas.lineWidth = 1.5 * pixel;
  canvas.setLineDash([5 * pixel, 4 * pixel]);
  canvas.beginPath();
  for (const threshold of thresholds) {
    const y = plot.valToPos(threshold, "y", true);
    canvas.moveTo(box.left, y);
    canvas.lineTo(box.left + box.width, y);
  }
  canvas.stroke();
}
