// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The map of a few processes: boxes and arrows.

const BOX_WIDTH = 156, BOX_HEIGHT = 46, ARROW_RAMP_START = 3;

const peersOf = node => [...new Set(links.flatMap(l => l.from === node ? l.to : l.to === node ? l.from : []))];

// Each is followed by its peers, and theirs.
function withPeersTogether(sorted) {
  const ordered = new Set();
  const visit = p => ordered.has(p) || (ordered.add(p), sorted.filter(q => peersOf(p).includes(q)).forEach(visit));
  sorted.forEach(visit);
  return [...ordered];
}

function boxLines(node) {
  if (node.unknown) return ["Unknown peers", "not recorded, or UD"];
  if (node.outside) return [shortLabel(node), whyOutside];
  const where = joined([manyHosts && node.host, node.name], ", ");
  return [shortLabel({ ...node, host: "" }), node.rank == null ? where : joined([`pid ${node.pid}`, where], ", ")];
}

function mapBox(node, [x, y], index) {
  const absent = node.unknown || node.outside, lines = boxLines(node), blame = blames.get(node.id);
  const tip = () => [nodeLabel(node), node.name, blame && `${faultLabel(blame)}: ${blame.rule}`];
  return svg("g", { id: "node-" + index, class: joined(["node", absent && "absent", blame?.severity]),
    transform: `translate(${x} ${y})`, ...absent ? withTip(tip) : asButton(tip, () => narrowTo(node)) },
  svg("rect", { x: -BOX_WIDTH / 2, y: -BOX_HEIGHT / 2, width: BOX_WIDTH, height: BOX_HEIGHT, rx: 7 }),
  svg("text", { y: blame ? -9 : -3, "text-anchor": "middle", "font-weight": 700 }, shorten(lines[0], 18)),
  svg("text", { y: blame ? 4 : 13, "text-anchor": "middle", class: "faint" }, shorten(lines[1], 22)),
  blame && svg("text", { y: 17, "text-anchor": "middle", class: "blame" }, faultLabel(blame)));
}

// Where the line from a box's centre towards a point leaves the box.
function boxEdge([x, y], [toX, toY]) {
  const part = Math.min((BOX_WIDTH / 2 + 4) / Math.abs(toX - x), (BOX_HEIGHT / 2 + 4) / Math.abs(toY - y));
  return [x + (toX - x) * part, y + (toY - y) * part];
}

function arrowLabel(link, metric) {
  const value = link[metric.key], idle = sendsKnown && !link.sends && !value;
  return joined([idle ? report.period ? "none delivered" : "no sends" : value == null ? "not measured" : metric.format(value),
    link.errors && plural(link.errors, "error")], ", ");
}

function mapArrow(a, b, link, { id, part, label }) {
  const loop = a === b, length = Math.hypot(b[0] - a[0], b[1] - a[1]), bend = label ? 36 : 14;
  const via = loop ? [a[0], a[1] - 70] : [(a[0] + b[0]) / 2 + (b[1] - a[1]) / length * bend,
    (a[1] + b[1]) / 2 - (b[0] - a[0]) / length * bend];
  const start = loop ? [a[0] - 30, a[1] - 25] : boxEdge(a, via), end = loop ? [a[0] + 30, a[1] - 25] : boxEdge(b, via);
  const angle = Math.atan2(end[1] - via[1], end[0] - via[0]);
  const neck = [end[0] - 8 * Math.cos(angle), end[1] - 8 * Math.sin(angle)], d = `M${start}Q${via} ${neck}`;
  const middle = i => (start[i] + 2 * via[i] + end[i]) / 4, text = label || (link.errors && CROSS);
  return svg("g", { id, class: joined(["edge", link.errors && "error", isChosen(link) && "chosen"]),
    style: link.errors ? null : rampTone(part, ARROW_RAMP_START), ...asButton(() => linkTip(link), () => openLink(link)) },
  svg("path", { d, class: "reach" }),
  svg("path", { d, "stroke-width": 1.2 + 2.8 * part, "stroke-dasharray": link.sends || !sendsKnown ? null : "3 4" }),
  svg("polygon", { points: "0,0 -11,-5.5 -11,5.5", transform: `translate(${end}) rotate(${angle * 180 / Math.PI})` }),
  !!text && svg("text", { x: middle(0), y: middle(1) + (!label ? 4 : via[1] > (a[1] + b[1]) / 2 ? 17 : -8), "text-anchor": "middle" },
    text));
}

// Plain pairs stand side by side, with room for labels. Anything else goes round an ellipse.
function placeBoxes(nodes) {
  const paired = nodes.every((node, i) => peersOf(node).length === 1 && peersOf(node)[0] === nodes[i ^ 1]);
  if (paired) return { height: nodes.length * 53, places: nodes.map((_, i) => [82 + 336 * (i & 1), 53 + 106 * (i >> 1)]) };
  if (nodes.length <= 2) return { height: 140, places: nodes.length === 1 ? [[250, 90]] : [[82, 90], [418, 90]] };
  return { width: 640, height: 410, crowded: true, places: nodes.map((_, i) => {
    const angle = Math.PI + 2 * Math.PI * i / nodes.length;
    return [320 + 238 * Math.cos(angle), 212 + 158 * Math.sin(angle)];
  }) };
}

function mapOfBoxes(metric) {
  const nodes = withPeersTogether(mapNodes), { width = 500, height, places, crowded } = placeBoxes(nodes);
  const scale = metric.scale(links.map(link => link[metric.key])), placeOf = node => places[nodes.indexOf(node)];
  const arrow = (link, i) => mapArrow(placeOf(link.from), placeOf(link.to), link,
    { id: "edge-" + i, part: scale.part(link[metric.key] ?? 0), label: !crowded && arrowLabel(link, metric) });
  return [svg("svg", { class: "boxes", viewBox: `0 0 ${width} ${height}` },
    links.map(arrow), nodes.map((node, i) => mapBox(node, placeOf(node), i))),
  crowded && [rampLegend(metric.title, metric.format(scale.low), metric.format(scale.high),
    { least: ARROW_RAMP_START, failures: links.some(link => link.errors) }), standouts(metric)]];
}
