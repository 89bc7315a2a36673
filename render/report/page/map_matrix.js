// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The map of many processes: a matrix. Beyond MOST_GROUPS, neighbours share a row and a column, and
// a click on a cell opens that block of the matrix, until a cell is one pair.

// How many processes the matrix spans at each depth. Each entry is also the size of the previous one's groups.
const spans = [Math.max(mapNodes.length, 1)];
while (groupSize(spans.at(-1)) > 1) spans.push(groupSize(spans.at(-1)));

// The block at this depth which holds a row and a column.
function blockAt(row, column, depth) {
  depth = clamp(depth, 0, spans.length - 1);
  const start = place => Math.floor(clamp(place, 0, spans[0] - 1) / spans[depth]) * spans[depth];
  return { row: start(row), column: start(column), depth };
}

function showBlock(row, column, depth) {
  newHistoryEntry();
  hideTip();
  state.block = blockAt(row, column, depth);
  drawMap();
  $("matrix").focus({ preventScroll: true });
}

function groupsFrom(start, span, size) {
  const groups = [];
  for (let i = start; i < Math.min(start + span, mapNodes.length); i += size) groups.push(mapNodes.slice(i, i + size));
  return groups;
}

function groupLabel(members) {
  const known = members.filter(node => !node.unknown);
  return joined([known.length && rangeLabel(known), known.length < members.length && "unknown"], ", ");
}
const groupTitle = members => members.length > 1 ? groupLabel(members) : nodeLabel(members[0]);

function joinLinks(one, other) {
  const worst = key => one[key] == null && other[key] == null ? null : Math.max(one[key], other[key]);
  const total = key => one[key] + other[key];
  return { pairs: total("pairs"), qpCount: total("qpCount"), sends: total("sends"), bytes: total("bytes"),
    errors: total("errors"), latency: worst("latency"), waited: worst("waited") };
}

function cellsOf(block, size) {
  const cells = new Map(), span = spans[block.depth];
  for (const link of block.depth ? links : [...links, ...otherLinks]) {
    const down = link.row - block.row, across = link.column - block.column;
    if (down < 0 || down >= span || across < 0 || across >= span) continue;
    const row = Math.floor(down / size), column = Math.floor(across / size), cell = cells.get(row * span + column);
    cells.set(row * span + column,
      { row, column, link: cell ? joinLinks(cell.link, link) : link, chosen: cell?.chosen || isChosen(link) });
  }
  return [...cells.values()];
}

function mapOfCells(metric) {
  const { block } = state, span = spans[block.depth], size = spans[block.depth + 1] ?? 1;
  const senders = groupsFrom(block.row, span, size), receivers = groupsFrom(block.column, span, size);
  const cells = cellsOf(block, size), scale = metric.scale(cells.map(cell => cell.link[metric.key]));
  const outer = blockAt(block.row, block.column, 1);
  const missing = block.depth && otherLinks.find(link => link.row === outer.row && link.column === outer.column);
  const leave = () => block.depth && showBlock(block.row, block.column, block.depth - 1);
  const blamed = senders.map(firstBlame);
  const ranked = mapNodes.every(node => node.unknown || node.rank != null);
  const whyEmpty = members => members.some(node => node.outside) ? `the sender is ${whyOutside}` :
    missing ? "not connected, or not kept" : "no connection in use was seen";
  for (const cell of cells) {
    const value = cell.link[metric.key];
    Object.assign(cell, { part: value == null ? null : scale.part(value), failed: cell.link.errors > 0 });
  }
  return [
    html("div", { id: "map-path", class: "bar faint" }, block.depth > 0 && html("button", { id: "map-up", onclick: leave }, "\u2190 Back"),
      block.depth > 0 && `${groupLabel(senders.flat())} \u2192 ${groupLabel(receivers.flat())}. `,
      size > 1 ? `Groups of ${size} processes. Click a cell to open it.` : "Click a cell to see only that pair.",
      blamed.some(Boolean) && " A finding blames the underlined sender."),
    matrix({ id: "matrix", label: "Connections", cells, leave, rows: senders.map(groupLabel), blamed,
      columns: receivers.map(groupLabel).map(label => ranked ? label.replace(/^ranks? /, "") : label),
      titles: ["sender", ranked ? "receiver's rank" : "receiver"],
      describe: (row, column, cell) => [`${groupTitle(senders[row])} \u2192 ${groupTitle(receivers[column])}`,
        ...cell ? linkFacts(cell.link) : [whyEmpty(senders[row])]],
      open: cell => size === 1 ? openLink(cell.link) :
        showBlock(block.row + cell.row * size, block.column + cell.column * size, block.depth + 1) }),
    rampLegend(metric.title + (size > 1 && ["latency", "waited"].includes(metric.key) ? ", worst pair" : ""),
      metric.format(scale.low), metric.format(scale.high),
      { failures: cells.some(cell => cell.failed), unknown: cells.some(cell => !cell.failed && cell.part == null) }),
    !!missing && remark(`An empty cell may be one of ${plural(missing.pairs, "pair")} in this part of the map that ` +
      "were not kept. None of them is among the slowest, the longest waited for or the busiest.")];
}
