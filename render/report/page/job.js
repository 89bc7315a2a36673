// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The job: how each rank spent its time, and who waited for whom.

const TIME_PARTS = [["own_ns", "own time", "send"], ["waiting_ns", "waiting for a peer", "warning"],
  ["transit_ns", "waiting for the network", "call"]];

const rankName = r => !r ? "not recorded" : r.rank == null ? `pid ${r.pid}` : `rank ${r.rank}`;
const rankLabel = r => r ? processLabel(r) : "peers that were not recorded";
const isBlamed = r => report.findings.some(f => f.severity !== "info" && f.culprit?.pid === r.pid && f.culprit.host === r.host);

function rankBar(rank, row, step, peak) {
  const y = 4 + row * step, tip = () => [rankLabel(rank),
    ...TIME_PARTS.map(([key, name]) => `${asTime(rank[key])} ${name}`), `kept others waiting for ${asTime(rank.caused_ns)}`];
  let x = 90;
  return svg("g", { class: "rank" + (isBlamed(rank) ? " blamed" : ""), ...withTip(tip) },
    svg("text", { x: 82, y: y + step / 2 + 3, "text-anchor": "end" }, rankName(rank)),
    TIME_PARTS.map(([key, , ink]) => {
      const width = 560 * rank[key] / peak;
      x += width;
      return svg("rect", { x: x - width, y, width, height: step - 3, fill: `var(--${ink})` });
    }),
    svg("text", { x: 750, y: y + step / 2 + 3, "text-anchor": "end" }, asTime(rank.caused_ns)));
}

function timeBars(ranks) {
  const step = ranks.length > 16 ? 14 : 20, height = ranks.length * step + 22;
  const peak = largest(ranks.map(r => r.own_ns + r.waiting_ns + r.transit_ns)) || 1;
  const label = (x, anchor, text) => svg("text", { class: "faint", x, y: height - 4, "text-anchor": anchor }, text);
  return svg("svg", { viewBox: `0 0 760 ${height}` }, ranks.map((rank, row) => rankBar(rank, row, step, peak)),
    label(90, "start", "0"), label(650, "end", asTime(peak)), label(750, "end", "waiting caused"));
}

// A null among `peers` stands for those that were not recorded.
function waitMatrix(ranks, peers, waits, key) {
  const step = Math.min(280 / peers.length, 44), every = Math.ceil(14 / step), across = Math.ceil(28 / step);
  const peak = largest(waits.map(w => w[key])) || 1;
  const cell = ({ row, column, ...wait }) => svg("rect", { class: "cell warning", x: 110 + column * step, y: 20 + row * step,
    width: step * 0.92, height: step * 0.92, opacity: 0.04 + 0.96 * wait[key] / peak,
    ...withTip(() => [`${rankLabel(ranks[row])} waited for ${rankLabel(peers[column])}`,
      `${asTime(wait.direct_ns)} for its messages`, `${asTime(wait.caused_ns)} because of it`]) });
  return svg("svg", { viewBox: `0 0 500 ${ranks.length * step + 24}` },
    svg("rect", { x: 110, y: 20, width: peers.length * step, height: ranks.length * step, fill: "var(--band)" }),
    waits.filter(wait => wait[key]).map(cell),
    ranks.map((r, i) => i % every === 0 &&
      svg("text", { class: "faint", x: 104, y: 24 + (i + 0.46) * step, "text-anchor": "end" }, rankName(r))),
    peers.map((r, i) => i % across === 0 &&
      svg("text", { class: "faint", x: 110 + (i + 0.46) * step, y: 13, "text-anchor": "middle" }, r ? r.rank ?? r.pid : "?")));
}

function drawWaits(ranks) {
  const place = new Map(ranks.map((rank, i) => [rank.process_id, i])).set(null, ranks.length);
  const waits = report.job.waits.map(w => ({ ...w, row: place.get(w.process_id), column: place.get(w.peer_process_id) }))
    .filter(wait => wait.row != null && wait.column != null);
  const peers = waits.some(wait => wait.peer_process_id == null) ? [...ranks, null] : ranks;
  const picture = html("div"), caption = html("p", { class: "faint" });
  const show = (key, text) => {
    picture.replaceChildren(waitMatrix(ranks, peers, waits, key));
    caption.textContent = `Rows waited ${text}; darker is longer.`;
  };
  const showCauses = () => show("caused_ns", "because of columns, at the start of each chain of waits");
  $("waits").firstElementChild.append(html("button", { onclick: showCauses }, "Causes"),
    html("button", { onclick: () => show("direct_ns", "for the messages of columns") }, "Direct"));
  $("waits").append(picture, caption);
  showCauses();
}

function drawJob() {
  $("job").hidden = $("job-link").hidden = !report.job;
  if (!report.job) return;
  const ranks = [...report.job.ranks].sort((a, b) => (a.rank ?? 1e9) - (b.rank ?? 1e9) || a.pid - b.pid);
  $("rank-times").firstElementChild.append(html("span", { class: "legend" }, TIME_PARTS.map(([, name, ink]) =>
    html("span", {}, html("i", { style: `background: var(--${ink})` }), name))));
  $("rank-times").append(timeBars(ranks));
  if (data.job_ranks > ranks.length)
    $("rank-times").append(html("p", { class: "faint" },
      `These ${ranks.length} of ${asCount(data.job_ranks)} caused most waiting; ibvtrace report --json has all.`));
  drawWaits(ranks);
}
