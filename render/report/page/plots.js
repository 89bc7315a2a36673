// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The plots above the lanes.

const MOST_COUNTER_PLOTS = 6;

// A plot has lines, and a line has `steps()`: the [begin, end, value] in view, no finer than can be seen.
// A series with nothing in it gets no line.
function seriesLine(label, ink, values, combine, area) {
  if (!values.some(Boolean)) return null;
  const s = report.series, start = s.start_ns, interval = s.interval_ns;
  const requests = Math.max(report.totals.sends.completed, report.totals.recvs.completed);
  return { label, ink, area, steps() {
    const perPixel = (view.end - view.begin) / (view.width - view.gutter) / interval;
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
    lines: [{ label: "", ink: "other", area: true, square: true,
      steps: () => steps.filter(s => s[1] >= view.begin && s[0] <= view.end) }] };
}

function makePlots() {
  const s = report.series, mean = values => sum(values) / values.length;
  const rate = values => mean(values) * 1e9 / s.interval_ns;
  const traffic = [
    { title: "Bandwidth", height: 54, format: v => asBytes(v) + "/s", lines: [
      seriesLine("sends", "send", s.delivered_bytes, rate, true), seriesLine("receives", "recv", s.recv_bytes, rate)] },
    { title: "Requests", height: 42, format: v => asShort(v) + "/s", lines: [
      seriesLine("sends", "send", s.delivered, rate, true), seriesLine("receives", "recv", s.recvs, rate)] },
    { title: "Send latency", height: 66, format: asTime, log: true, lines: [
      seriesLine("max", "call", s.latency_max_ns, largest), seriesLine("p99", "notice", s.latency_p99_ns, largest),
      seriesLine("p50", "send", s.latency_p50_ns, mean)] },
    { title: "Send queue depth", height: 38, format: asShort,
      lines: [seriesLine("most at a completion", "write", s.send_depth_max, largest)] }]
    .map(plot => ({ ...plot, lines: plot.lines.filter(Boolean) })).filter(plot => plot.lines.length);
  const counters = report.port_counters.filter(c => c.points.length && !c.counter.endsWith("Pkts"));
  let top = 0;
  return [...traffic, ...counters.slice(0, MOST_COUNTER_PLOTS).map(counterPlot)]
    .map(plot => ({ ...plot, top: (top += plot.height) - plot.height }));
}
const plots = makePlots();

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
  write(pen, plot.title, 0, plot.top + 12, view.gutter - 60, "text", { bold: true });
  if (plot.subtitle) write(pen, plot.subtitle, 0, plot.top + 27, view.gutter - 10, "faint");
  let x = 0;
  for (const line of plot.lines.filter(l => l.label)) {
    pen.beginPath();
    pen.moveTo(x, plot.top + 27);
    pen.lineTo(x + 13, plot.top + 27);
    strokeAs(pen, line);
    write(pen, line.label, x + 17, plot.top + 27, view.gutter, "faint");
    x += pen.measureText(line.label).width + 26;
  }
  if (high) write(pen, plot.format(high), view.gutter - 6, plot.top + 10, 76, "faint", { align: "right" });
  if (high && plot.log) write(pen, plot.format(low), view.gutter - 6, floor - 3, 76, "faint", { align: "right" });
  clipped(pen, plot.top, plot.height, () => plot.lines.forEach((line, i) => strokeSteps(pen, line, steps[i], yOf, floor)));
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
  if (x < view.gutter) return null;
  if (moment || !plot) return moment?.tip;
  return [`${plot.title} at ${asInstant(time)}`, plot.subtitle, ...plot.lines.map(line => {
    const step = line.steps().find(([begin, end]) => begin <= time && time < end);
    return step && `${line.label} ${plot.format(step[2])}`;
  }), gaps.some(([begin, end]) => begin <= time && time <= end) && "Events may be missing here."];
}
