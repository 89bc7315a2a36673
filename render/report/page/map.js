// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Who sends to whom. This has the links and their measures; map_boxes.js and map_matrix.js draw them.

const MOST_BOXES = 8, MOST_ARROWS = 16, STANDOUTS = 3;
// Stands for peers that were not recorded, and for the destinations of datagrams.
const ELSEWHERE = { unknown: true };

const mapNodes = data.map.nodes.map(id => processById.get(id) ?? ELSEWHERE);

// A link is the QPs of one process that lead to another; `row` and `column` are the two's places in `mapNodes`.
const linkOf = ([row, column, pairs, qpCount, sends, bytes, errors, latency, p99, waited]) =>
  ({ row, column, from: mapNodes[row], to: mapNodes[column], pairs, qpCount, sends, bytes, errors, latency, p99, waited });
const links = data.map.links.map(linkOf);
// The links for which there was no room, joined into one for each cell of the whole map.
const otherLinks = data.map.other_links.map(linkOf);

const sendsKnown = report.totals.sends.bytes != null;
const nodeLabel = node => node.unknown ? "unknown peers" : fullLabel(node);
const nodeName = node => node.unknown ? "unknown" : shortLabel(node);
const isChosen = ({ from, to }) => !!state.pair && pairHasQp({ process: from, peer: { process: to } });
const openLink = ({ from, to }) => to.unknown ? narrowTo(from) : narrowTo(from, to);

const sortedValues = key => links.map(link => link[key]).filter(value => value != null).sort((a, b) => a - b);
const medianOf = sorted => sorted[sorted.length >> 1];
const latencies = sortedValues("latency"), usualLatency = medianOf(latencies);

const linearScale = high => ({ low: 0, high, part: value => value / (high || 1) });

// It spans a factor of ten at least, so that pairs which are much alike look alike.
function latencyScale() {
  const low = Math.max(latencies[0], usualLatency / 2, 1), high = Math.max(latencies.at(-1), 10 * low);
  return { low, high, part: value => Math.log(Math.max(value, low) / low) / Math.log(high / low) };
}

// The same for waits, which are set against a twentieth of the run at least.
const waitScale = values => linearScale(Math.max(largest(values), (report.totals.last_ns - report.totals.first_ns) / 20));

// `scale` gets the values on show. A group's latency and waiting are those of its worst pair.
const METRICS = [
  { key: "latency", button: "Latency", title: "Median send latency", most: "Slowest", format: asTime, scale: latencyScale,
    known: latencies.length },
  { key: "waited", button: "Waiting", title: "The receiver waited for the sender", most: "Longest waits", format: asTime,
    scale: () => waitScale(links.map(link => link.waited)), known: report.job },
  { key: "bytes", button: "Bytes", title: "Bytes sent", most: "Busiest", format: asBytes, known: sendsKnown,
    scale: values => linearScale(largest(values)) },
  { key: "qpCount", button: "QPs", title: "Queue pairs", format: count => plural(count, "QP"), known: !sendsKnown,
    scale: values => linearScale(largest(values)) },
].filter(metric => metric.known);

const asMatrix = mapNodes.length > MOST_BOXES || links.length > MOST_ARROWS;
const currentMetric = () => METRICS.find(metric => metric.key === (state.metric ?? (asMatrix ? null : "bytes"))) ?? METRICS[0];

function linkFacts({ pairs, qpCount, sends, bytes, errors, latency, p99, waited }) {
  const ratio = latencies.length > 2 && latency / usualLatency, worst = pairs > 1;
  return [
    joined([sendsKnown && `${asBytes(bytes)} in ${plural(sends, "send")} on`, plural(qpCount, "QP"),
      worst && `of ${asCount(pairs)} pairs`]),
    latency != null && `${worst ? "slowest pair's " : ""}median latency ${asTime(latency)}` +
      (ratio >= 2 ? ` (${asShort(Math.round(ratio))} times the usual)` : "") + (worst ? "" : `, p99 ${asTime(p99)}`),
    waited && `${worst ? "one" : "the"} receiver waited ${asTime(waited)}`,
    errors && plural(errors, "error")];
}
const linkTip = link => [`${nodeLabel(link.from)} \u2192 ${nodeLabel(link.to)}`, ...linkFacts(link)];

// What the timeline says above the lanes of a narrowed page.
function pairFacts(pair) {
  const between = links.filter(isChosen), shown = pair.flatMap(p => p.qps).filter(pairHasQp).length;
  const filter = pair.every(p => p.rank != null) ? `--rank ${pair.map(p => p.rank)}` : `--pid ${pair.map(p => p.pid)}`;
  return [
    ...pair.length < 2 ? [] : between.map(link =>
      [html("b", {}, `${nodeName(link.from)} \u2192 ${nodeName(link.to)}: `), joined(linkFacts(link), "; ")]),
    html("span", { class: "faint" }, joined([shown < sum(between.map(link => link.qpCount)) &&
      "Not all of these QPs fit on this page.", `For plots of ${pair.length < 2 ? "this process" : "these two"} alone,`,
    `run ibvtrace report --html with ${filter}.`]))];
}

// The few pairs that are furthest above twice the median.
function standouts(metric) {
  const { key } = metric, usual = medianOf(sortedValues(key));
  const top = links.filter(link => link[key] > 0 && link[key] >= 2 * usual).sort((a, b) => b[key] - a[key]).slice(0, STANDOUTS);
  if (!metric.most || !links.length || (!top.length && otherLinks.length)) return null;
  const name = ({ from, to }) => key === "waited" ? `${nodeName(to)} for ${nodeName(from)}` : `${nodeName(from)} \u2192 ${nodeName(to)}`;
  const title = top.length ? metric.most + ":" : !usual ? `Every pair has ${metric.format(0)}.` :
    `No pair reaches twice the median of ${metric.format(usual)}.`;
  return html("p", { id: "standouts", class: "faint" }, title, top.map((link, i) =>
    html("button", { id: "standout-" + i, class: "plain link", onclick: () => openLink(link) },
      `${name(link)}, ${metric.format(link[key])}`)));
}

function drawMap() {
  const metric = currentMetric();
  if (!mapNodes.length)
    return refill($("map-body"), remark(report.totals.qps ? "No queue pair was connected or had traffic." :
      report.filter ? "The filter selects no queue pair." : "No queue pairs were recorded."));
  $("overview").classList.toggle("wide-map", mapNodes.length > 2);
  refill($("metrics"), METRICS.length > 1 && METRICS.map(({ key, button }) => html("button",
    { id: "by-" + key, "aria-pressed": key === metric.key, onclick: () => { state.metric = key; drawMap(); } }, button)));
  refill($("map-body"), asMatrix ? [mapOfCells(metric), standouts(metric)] : mapOfBoxes(metric),
    mapNodes.some(node => node.outside) && remark(`Nothing is drawn from the peers that are ${whyOutside}.`),
    data.omitted.map_qps > 0 && remark(`${plural(data.omitted.map_qps, "QP")} of processes beyond this page are not drawn.`));
  saveLink();
}
