// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The time axis and the plots above the lanes.

const AXIS_HEIGHT = 38, MOST_COUNTER_PLOTS = 6;
// Lines that share a plot differ in more than hue.
const DASHES = { recv: [5, 3], call: [2, 2] };

// A plot has lines, and a line has `steps()`: the [begin, end, value] in view, no finer than can be seen.
function seriesLine(label, ink, values, combine, area) {
  const s = report.series, start = s.start_ns, interval = s.interval_ns;
  const requests = Math.max(report.totals.sends.completed, report.totals.recvs.completed);
  return { label, ink, area, steps() {
    const perPixel = (view.end - view.begin) / (view.width - GUTTER) / interval;
    // With only a request or two in each, steps would show chance rather than a rate.
    const sparse = Math.min(4 * s.sends.length / Math.max(requests, 1), perPixel * 16);
    const group = 2 ** Math.max(0, Math.ceil(Math.log2(Math.max(perPixel * 3, sparse)))), steps = [];
    const first = Math.max(0, Math.floor((view.begin - start) / interval / group) * group);
    for (let i = first; i < values.length && start + i * interval <= view.end; i += group) {
      const part = values.slice(i, i + group), known = part.filter(value => value != null);
      if (known.length) steps.push([start + i * interval, start + (i + part.length) * interval, combine(known)]);
    }
    return steps;
  } };
}

function counterPlot(counter) {
  const steps = counter.points.slice(1).map(([time, total], i) => {
    const [before, earlier] = counter.points[i];
    return [before, time, (total - earlier) * 1e9 / Math.max(time - before, 1)];
  });
  const format = /^Port(Xmit|Rcv)Data$/.test(counter.counter) ? words => asBytes(4 * words) : asShort;
  return { title: counter.counter, subtitle: portLabel(counter), height: 40, format: v => format(v) + "/s",
    lines: [{ label: "", ink: "other", area: true, square: true, steps: () => steps.filter(s => s[1] >= view.begin && s[0] <= view.end) }] };
}

function makePlots() {
  const s = report.series, mean = values => sum(values) / values.length;
  const rate = values => mean(values) * 1e9 / s.interval_ns;
  const traffic = !s.sends.length ? [] : [
    { title: "Bandwidth", height: 54, format: v => asBytes(v) + "/s", lines: [
      seriesLine("sends", "send", s.delivered_bytes, rate, true), seriesLine("receives", "recv", s.recv_bytes, rate)] },
    { title: "Requests", height: 42, format: v => asShort(v) + "/s", lines: [
      seriesLine("sends", "send", s.delivered, rate, true), seriesLine("receives", "recv", s.recvs, rate)] },
    s.latency_max_ns.some(v => v != null) && { title: "Send latency", height: 66, format: asTime, log: true, lines: [
      seriesLine("max", "call", s.latency_max_ns, largest), seriesLine("p99", "notice", s.latency_p99_ns, largest),
      seriesLine("p50", "send", s.latency_p50_ns, mean)] },
    s.send_depth_max.some(Boolean) && { title: "Send queue depth", height: 38, format: asShort,
      lines: [seriesLine("most at a completion", "write", s.send_depth_max, largest)] }];
  const counters = report.port_counters.filter(c => c.points.length && !c.counter.endsWith("Pkts"));
  let top = 0;
  return [...traffic.filter(Boolean), ...counters.slice(0, MOST_COUNTER_PLOTS).map(counterPlot)]
    .map(plot => ({ ...plot, top: (top += plot.height) - plot.height }));
}
const plots = makePlots();

function strokeAs(pen, line) {
  pen.strokeStyle = pen.fillStyle = colour[line.ink];
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  pen.setLineDash(DASHES[line.ink] ?? []);
  pen.stroke();
}

function strokeSteps(pen, line, steps, yOf, floor) {
  const x = time => clamp(xOf(time), 0, view.width + 9);
  if (!steps.length) return;
  pen.beginPath();
  steps.forEach(([begin, end, value], i) => {
    // Narrow steps are joined by slopes, which are easier on the eye.
    const left = x(begin), right = x(end), slope = line.square ? 0 : Math.min((right - left) / 2, 12);
    if (i && steps[i - 1][1] === begin) pen.lineTo(left + slope, yOf(value));
    else pen.moveTo(left, yOf(value));
    pen.lineTo(steps[i + 1]?.[0] === end ? right - slope : right, yOf(value));
  });
  strokeAs(pen, line);
  if (!line.area) return;
  pen.lineTo(x(steps.at(-1)[1]), floor);
  pen.lineTo(x(steps[0][0]), floor);
  pen.globalAlpha = 0.14;
  pen.fill();
  pen.globalAlpha = 1;
}

function drawPlot(pen, plot) {
  const steps = plot.lines.map(line => line.steps()), values = steps.flat().map(step => step[2]);
  const high = largest(values), low = plot.log ? Math.max(1, Math.min(high / 2, ...values)) : 0;
  const floor = plot.top + plot.height - (plot.log ? 6 : 1), room = floor - plot.top - 7;
  const yOf = v => floor - room * (plot.log ? Math.log(Math.max(v, low) / low) / Math.log(high / low) : v / (high || 1));
  box(pen, "line", 0, plot.top + plot.height - 1, view.width, 1);
  write(pen, plot.title, 0, plot.top + 12, GUTTER - 80, "text", { bold: true });
  if (plot.subtitle) write(pen, plot.subtitle, 0, plot.top + 27, GUTTER - 10, "faint");
  let x = 0;
  for (const line of plot.lines.filter(l => l.label)) {
    pen.beginPath();
    pen.moveTo(x, plot.top + 27);
    pen.lineTo(x + 13, plot.top + 27);
    strokeAs(pen, line);
    write(pen, line.label, x + 17, plot.top + 27, GUTTER, "faint");
    x += pen.measureText(line.label).width + 26;
  }
  if (high) write(pen, plot.format(high), GUTTER - 6, plot.top + 10, 76, "faint", { align: "right" });
  if (high && plot.log) write(pen, plot.format(low), GUTTER - 6, floor - 3, 76, "faint", { align: "right" });
  clipped(pen, plot.top, plot.height, () => plot.lines.forEach((line, i) => strokeSteps(pen, line, steps[i], yOf, floor)));
}

// The labels of the moments in view, as [left, right, moment], leaving out those that would overlap.
let momentLabels = [];

function drawMomentLabels(pen) {
  momentLabels = [];
  pen.font = "bold 11px system-ui, sans-serif";
  for (const moment of moments) {
    const at = Math.round(xOf(moment.time));
    const width = pen.measureText(moment.label).width + 10, x = at + width > view.width ? at - width + 1 : at;
    if (at < GUTTER || at > view.width || momentLabels.some(([a, b]) => x < b && x + width > a)) continue;
    momentLabels.push([x, x + width, moment]);
    box(pen, moment.ink, x, 19, width, 16);
    write(pen, moment.label, x + 5, 27.5, width, inkOn[moment.ink], { bold: true });
  }
}
const momentAt = x => momentLabels.find(([left, right]) => left <= x && x <= right)?.[2];

function nameStretch(pen, [begin, end], name) {
  const left = Math.max(xOf(begin), GUTTER), room = Math.min(xOf(end), view.width) - left;
  if (room > name.length * LETTER_WIDTH) write(pen, name, left + room / 2, 26, room, "faint", { align: "center" });
}

function drawAxis() {
  const pen = prepare($("axis"), AXIS_HEIGHT);
  for (const tick of timeTicks()) {
    box(pen, "line", tick.x, 2, 1, AXIS_HEIGHT, 0.7);
    if (tick.x < view.width - 70) write(pen, tick.label, tick.x + 4, 9, 110, "faint");
  }
  box(pen, "line", 0, AXIS_HEIGHT - 1, view.width, 1);
  write(pen, "Time since the trace began", 0, 9, GUTTER, "faint");
  if (data.windows?.length) write(pen, "Single requests kept", 0, AXIS_HEIGHT - 8, GUTTER, "faint");
  drawOverlays(pen, 19, AXIS_HEIGHT);
  clipped(pen, 0, AXIS_HEIGHT, () => {
    for (const [begin, end] of data.windows ?? []) band(pen, "send", begin, end, AXIS_HEIGHT - 6, 5, 0.6);
    for (const stretch of gaps) nameStretch(pen, stretch, "events may be missing");
    for (const stretch of unselected) nameStretch(pen, stretch, "outside the filter");
    drawMomentLabels(pen);
  });
}

// The plots are of all processes, so a narrowed page has none.
const plotsHeight = () => state.pair ? 0 : sum(plots.map(plot => plot.height));

function drawPlots() {
  const height = plotsHeight(), pen = prepare($("plots"), height);
  if (!height) return;
  for (const tick of timeTicks()) box(pen, "line", tick.x, 0, 1, height, 0.7);
  for (const plot of plots) drawPlot(pen, plot);
  drawOverlays(pen, 0, height);
}

function plotTip(x, y) {
  const plot = plots.find(p => y >= p.top && y < p.top + p.height), time = timeAt(x);
  const moment = moments.find(m => Math.abs(xOf(m.time) - x) < 3);
  if (x < GUTTER) return null;
  if (moment || !plot) return moment?.tip;
  return [`${plot.title} at ${asInstant(time)}`, plot.subtitle, ...plot.lines.map(line => {
    const step = line.steps().find(([begin, end]) => begin <= time && time < end);
    return step && `${line.label} ${plot.format(step[2])}`;
  }), gaps.some(([begin, end]) => begin <= time && time <= end) && "Events may be missing here."];
}
