// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// A matrix with labelled rows and columns, for the mouse and the arrow keys; and the ramp that colours it.

const RAMP_STEPS = 7, MATRIX_SIDE = 336, LETTER_WIDTH = 6.2, LONGEST_LABEL = 24;

// `part` is from 0 to 1. Thin shapes begin further up the ramp, at `least`.
const rampTone = (part, least = 0) =>
  `--tone: var(--ramp${clamp(least + Math.floor(part * (RAMP_STEPS - least)), least, RAMP_STEPS - 1)})`;

function rampLegend(title, low, high, { least = 0, failures = false, unknown = false } = {}) {
  return html("div", { class: "ramp faint" }, html("span", {}, title + ":"), html("span", {}, low),
    Array.from({ length: RAMP_STEPS - least }, (_, i) => html("i", { style: `background: var(--ramp${least + i})` })),
    html("span", {}, high), failures && html("span", { class: "legend" }, html("b", {}, CROSS), "errors"),
    unknown && html("span", { class: "legend" }, html("i", { class: "unknown" }), "none measured"));
}

// Where the cells begin, and their side. Column labels stand upright if they fit.
function matrixGeometry(rows, columns) {
  const width = labels => Math.min(largest(labels.map(label => label.length)), LONGEST_LABEL) * LETTER_WIDTH;
  const step = Math.min(MATRIX_SIDE / Math.max(rows.length, columns.length), 40), upright = width(columns) < step - 2;
  return { step, upright, left: width(rows) + 26, top: upright ? 34 : width(columns) + 24 };
}

function matrixLabels(rows, columns, titles, { step, upright, left, top }) {
  const text = (label, x, y, anchor, turned, kind) => svg("text", { class: kind, "text-anchor": anchor,
    transform: `translate(${x} ${y})` + (turned ? " rotate(-90)" : "") }, kind === "title" ? label : shorten(label, LONGEST_LABEL));
  return {
    rows: rows.map((label, i) => text(label, left - 5, top + (i + 0.5) * step, "end", false, "row")),
    columns: columns.map((label, i) =>
      text(label, left + (i + 0.5) * step, top - (upright ? 9 : 5), upright ? "middle" : "start", !upright, "col")),
    titles: [text(titles[0], 7, top + rows.length * step / 2, "middle", true, "title"),
      text(titles[1], left + columns.length * step / 2, 8, "middle", false, "title")] };
}

/*
 * `rows` and `columns` are labels, and `titles` name the two. A cell is { row, column, part, failed,
 * chosen }, where `part` is its place on the ramp, or null if that is not known. `describe(row, column,
 * cell)` gives the lines of a tip, also where there is no cell. `open(cell)` is what a click does.
 * `blamed` has, for each row, the finding that blames it, if any.
 */
function matrix({ id, label, rows, columns, titles, cells, describe, open, leave = () => {}, blamed = [] }) {
  const geometry = matrixGeometry(rows, columns), { step, left, top } = geometry;
  const labels = matrixLabels(rows, columns, titles, geometry), gap = step > 14 ? 1 : 0.5, side = step - 2 * gap;
  const byPlace = new Map(cells.map(cell => [`${cell.row} ${cell.column}`, cell]));
  const corner = ({ row, column }) => ({ x: left + column * step + gap, y: top + row * step + gap });
  const cursor = svg("rect", { class: "cursor", width: step + 2, height: step + 2 });
  let at = best(cells, cell => 4 * !!cell.chosen + 2 * !!cell.failed + (cell.part ?? 0)) ?? { row: 0, column: 0 };
  const current = () => byPlace.get(`${at.row} ${at.column}`);
  const lines = () => describe(at.row, at.column, current());

  blamed.forEach((finding, i) => finding && labels.rows[i].classList.add("blamed", finding.severity));

  function moveTo(row, column) {
    const highlight = on => [labels.rows[at.row], labels.columns[at.column]].forEach(node => node.classList.toggle("current", on));
    highlight(false);
    at = { row: clamp(row, 0, rows.length - 1), column: clamp(column, 0, columns.length - 1) };
    highlight(true);
    fill(cursor, { x: corner(at).x - gap - 1, y: corner(at).y - gap - 1 }, []);
  }
  const move = (down, right) => () => {
    moveTo(at.row + down, at.column + right);
    cursor.scrollIntoView({ block: "nearest" });
    showTipBy(cursor, lines());
    speak(lines());
  };
  const press = () => current() && open(current());
  const shape = cell => [svg("rect", { ...corner(cell), width: side, height: side,
    class: joined(["cell", cell.failed ? "error" : cell.part == null && "unknown", cell.chosen && "chosen"]),
    style: cell.failed || cell.part == null ? null : rampTone(cell.part), onclick: () => open(cell),
    onmousemove: event => { moveTo(cell.row, cell.column); showTip(lines(), event); }, onmouseleave: hideTip }),
  cell.failed && svg("path", { class: "cross", d: `M${corner(cell).x + side / 4} ${corner(cell).y + side / 4}` +
    `l${side / 2} ${side / 2}m0 ${-side / 2}l${-side / 2} ${side / 2}` })];

  const across = columns.length * step, down = rows.length * step, width = left + across + 30;
  const grid = [...rows, ""].map((_, i) => `M${left} ${top + i * step}h${across}`).join("") +
    [...columns, ""].map((_, i) => `M${left + i * step} ${top}v${down}`).join("");
  const picture = svg("svg", { id, class: "matrix", viewBox: `0 0 ${width} ${top + down + 3}`, style: `max-width: ${width}px`,
    tabindex: 0, role: "application", "aria-label": label + ". The arrow keys move, and Enter opens.", onblur: hideTip,
    onfocus: () => requestAnimationFrame(() => document.activeElement === picture && !isPointing() && move(0, 0)()),
    onkeydown: onKeys({ ArrowUp: move(-1, 0), ArrowDown: move(1, 0), ArrowLeft: move(0, -1), ArrowRight: move(0, 1),
      Enter: press, " ": press, Escape: leave }) },
  svg("path", { class: "grid", d: grid }), Object.values(labels), cells.map(shape), cursor);
  return picture;
}
