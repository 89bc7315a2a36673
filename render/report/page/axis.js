// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The time axis, and the findings and link changes that are marked on it.

const AXIS_HEIGHT = 38;

function timeTicks() {
  const least = (view.end - view.begin) * 120 / (view.width - view.gutter), power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map(m => m * power).find(s => s >= least), ticks = [];
  const [unit, name] = view.end >= 1e9 ? [1e9, " s"] : [1e6, " ms"];
  const digits = Math.max(0, Math.ceil(Math.log10(unit / step) - 1e-9));
  for (let t = Math.max(0, Math.ceil(view.begin / step)) * step; t <= view.end && ticks.length < 100; t += step)
    ticks.push({ x: Math.round(xOf(t)), label: (t / unit).toFixed(digits) + name });
  return ticks;
}

// Findings and link changes, which cross every plot and lane.
const moments = [
  ...findings.filter(f => f.time_ns != null && f.severity !== "info").map(f =>
    ({ time: f.time_ns, ink: f.severity, label: f.rule, finding: f, tip: [f.rule, placeLabel(f), f.summary] })),
  ...report.link_changes.map(l => ({ time: l.time_ns, ink: "other", label: "link " + l.kind,
    tip: ["Link change: " + l.kind, portLabel(l), l.peer && "to " + portLabel(l.peer)] }))];

// The labels of the moments in view, as [left, right, moment], leaving out those that would overlap.
let momentLabels = [];

function drawMomentLabels(pen) {
  momentLabels = [];
  pen.font = "bold 11px system-ui, sans-serif";
  for (const moment of moments) {
    const at = Math.round(xOf(moment.time));
    const width = pen.measureText(moment.label).width + 10, x = at + width > view.width ? at - width + 1 : at;
    if (at < view.gutter || at > view.width || momentLabels.some(([a, b]) => x < b && x + width > a)) continue;
    momentLabels.push([x, x + width, moment]);
    box(pen, moment.ink, x, 19, width, 16);
    write(pen, moment.label, x + 5, 27.5, width, inkOn[moment.ink], { bold: true });
  }
}
const momentAt = x => momentLabels.find(([left, right]) => left <= x && x <= right)?.[2];

function nameStretch(pen, [begin, end], name) {
  const left = Math.max(xOf(begin), view.gutter), room = Math.min(xOf(end), view.width) - left;
  if (room > name.length * LETTER_WIDTH) write(pen, name, left + room / 2, 26, room, "faint", { align: "center" });
}

function drawAxis() {
  const pen = prepare($("axis"), AXIS_HEIGHT);
  for (const tick of timeTicks()) {
    box(pen, "line", tick.x, 2, 1, AXIS_HEIGHT, 0.7);
    if (tick.x < view.width - 70) write(pen, tick.label, tick.x + 4, 9, 110, "faint");
  }
  box(pen, "line", 0, AXIS_HEIGHT - 1, view.width, 1);
  write(pen, "Time since the trace began", 0, 9, view.gutter, "faint");
  if (data.windows?.length) write(pen, "Single requests kept", 0, AXIS_HEIGHT - 8, view.gutter, "faint");
  drawOverlays(pen, 19, AXIS_HEIGHT);
  clipped(pen, 0, AXIS_HEIGHT, () => {
    for (const [begin, end] of data.windows ?? []) band(pen, "send", begin, end, AXIS_HEIGHT - 6, 5, 0.6);
    for (const stretch of gaps) nameStretch(pen, stretch, "events may be missing");
    for (const stretch of unselected) nameStretch(pen, stretch, "outside the filter");
    drawMomentLabels(pen);
  });
}
