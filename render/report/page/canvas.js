// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Drawing on the timeline's canvases.

// The style sheet's colours, and for each the one in which text can be read on it.
const colour = {}, inkOn = {};
function readColours() {
  const style = getComputedStyle(document.documentElement);
  for (const name of ["card", "band", "line", "text", "faint", "send", "write", "read", "recv",
    "other", "call", "pending", "stage", "error", "warning", "notice", "info"]) {
    colour[name] = style.getPropertyValue("--" + name).trim();
    const [red, green, blue] = colour[name].match(/\w\w/g).map(hex => parseInt(hex, 16));
    inkOn[name] = 0.3 * red + 0.59 * green + 0.11 * blue > 130 ? "black" : "white";
  }
  Object.assign(colour, { black: "#10141b", white: "#fff" });
}

// Sizes and clears a canvas, and returns its context in CSS pixels.
function prepare(canvas, height) {
  canvas.width = view.width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  canvas.style.width = view.width + "px";
  canvas.style.height = height + "px";
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}

function write(pen, text, x, y, room, ink, { bold, align = "left" } = {}) {
  pen.font = `${bold ? "bold " : ""}11px system-ui, sans-serif`;
  pen.fillStyle = colour[ink];
  pen.textAlign = align;
  const width = pen.measureText(text).width;
  pen.fillText(width > room ? shorten(text, Math.max(1, Math.floor(text.length * room / width))) : text, x, y);
}

function box(pen, ink, x, y, width, height, alpha = 1) {
  pen.globalAlpha = alpha;
  pen.fillStyle = colour[ink];
  pen.fillRect(x, y, width, height);
  pen.globalAlpha = 1;
}

// Lines that share a plot differ in more than hue.
const DASHES = { recv: [5, 3], call: [2, 2] };

function strokeAs(pen, line) {
  pen.strokeStyle = pen.fillStyle = colour[line.ink];
  pen.lineWidth = 1.5;
  pen.lineJoin = "round";
  pen.setLineDash(DASHES[line.ink] ?? []);
  pen.stroke();
}

function drawCross(pen, x, y) {
  box(pen, "error", x - 6, y - 6, 12, 12);
  pen.beginPath();
  for (const slope of [3, -3]) {
    pen.moveTo(x - 3, y - slope);
    pen.lineTo(x + 3, y + slope);
  }
  strokeAs(pen, { ink: "card" });
}

// Fills a stretch of time, however far beyond the view it reaches.
function band(pen, ink, begin, end, top, height, alpha) {
  if (end < view.begin || begin > view.end) return;
  const left = Math.round(Math.max(xOf(begin), view.gutter)), right = Math.round(Math.min(xOf(end), view.width));
  box(pen, ink, left, top, Math.max(right - left, 1), height, alpha);
}

function clipped(pen, top, height, draw) {
  pen.save();
  pen.beginPath();
  pen.rect(view.gutter, top, view.width - view.gutter, height);
  pen.clip();
  draw();
  pen.restore();
}

// The stretches before --from and after --to.
const unselected = !report.period ? [] : [[-Infinity, whole.begin], [whole.end, Infinity]]
  .filter((_, i) => i ? whole.end < report.duration_ns : whole.begin > 0);

// Where events may be missing. Those of several processes are joined where they overlap.
const gaps = [];
for (const [begin, end] of [...data.gaps].sort((a, b) => a[0] - b[0])) {
  if (gaps.length && begin <= gaps.at(-1)[1]) gaps.at(-1)[1] = Math.max(gaps.at(-1)[1], end);
  else gaps.push([begin, end]);
}

function drawOverlays(pen, top, height) {
  clipped(pen, top, height, () => {
    for (const [begin, end] of gaps) band(pen, "notice", begin, end, top, height, 0.14);
    for (const [begin, end] of unselected) band(pen, "faint", begin, end, top, height, 0.16);
    for (const { time, ink } of moments) band(pen, ink, time, time, top, height, 0.7);
    if (view.selection) box(pen, "send", view.selection[0], top, view.selection[1] - view.selection[0], height, 0.15);
  });
}
