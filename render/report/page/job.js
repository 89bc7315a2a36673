// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The job: how each rank spent its time, and who waited for whom.

const TIME_PARTS = [["own_ns", "own time", "send"], ["waiting_ns", "waiting for a peer", "notice"],
  ["transit_ns", "waiting for the network", "call"]];

// These caused the most waiting.
const jobRanks = (report.job?.ranks ?? []).map(rank => ({ ...rank, process: processById.get(rank.process_id) }))
  .filter(rank => rank.process).sort(byRank);

function rankBar(rank, row, step, peak) {
  const y = 4 + row * step, tip = () => [processLabel(rank),
    ...TIME_PARTS.map(([key, name]) => `${asTime(rank[key])} ${name}`), `kept others waiting for ${asTime(rank.caused_ns)}`];
  let x = 100;
  return svg("g", { class: "rank" + (blames.has(rank.process_id) ? " blamed" : ""), ...withTip(tip),
    onclick: () => narrowTo(rank.process) },
  svg("text", { x: 94, y: y + step / 2 + 3, "text-anchor": "end" }, rank.rank == null ? `pid ${rank.pid}` : shortLabel(rank)),
  TIME_PARTS.map(([key, , ink]) => {
    const width = 390 * rank[key] / peak;
    x += width;
    return svg("rect", { x: x - width, y, width, height: step - 3, fill: `var(--${ink})` });
  }),
  svg("text", { x: 595, y: y + step / 2 + 3, "text-anchor": "end" }, asTime(rank.caused_ns)));
}

function timeBars(ranks) {
  const step = ranks.length > 16 ? 14 : 20, height = ranks.length * step + 22;
  const peak = largest(ranks.map(r => r.own_ns + r.waiting_ns + r.transit_ns)) || 1;
  const label = (x, anchor, text) => svg("text", { class: "faint", x, y: height - 4, "text-anchor": anchor }, text);
  return svg("svg", { viewBox: `0 0 600 ${height}` }, ranks.map((rank, row) => rankBar(rank, row, step, peak)),
    label(100, "start", "0"), label(490, "end", asTime(peak)), label(595, "end", "waiting caused"));
}

// The rows and the columns: every rank, or in a large job those of the longest waits.
function waitAxes(waits) {
  const all = data.job_ranks > jobRanks.length ? [] : jobRanks.map(rank => rank.process);
  const waiters = new Set(all), peers = new Set(all), hasRoom = (axis, one) => axis.has(one) || axis.size < MOST_GROUPS + !!all.length;
  for (const { waiter, peer } of waits) {
    if (!hasRoom(waiters, waiter) || !hasRoom(peers, peer)) continue;
    waiters.add(waiter);
    peers.add(peer);
  }
  return [waiters, peers].map(axis => [...axis].sort((a, b) => !!a.unknown - !!b.unknown || byRank(a, b)));
}

function waitMatrix(key) {
  const waits = report.job.waits.map(wait => ({ ...wait, waiter: processById.get(wait.process_id),
    peer: processById.get(wait.peer_process_id) ?? ELSEWHERE })).filter(wait => wait.waiter && wait[key]).sort((a, b) => b[key] - a[key]);
  const [waiters, peers] = waitAxes(waits);
  const scale = linearScale(largest(waits.map(wait => wait[key])));
  const cells = waits.map(wait => ({ ...wait, row: waiters.indexOf(wait.waiter), column: peers.indexOf(wait.peer),
    part: scale.part(wait[key]) })).filter(cell => cell.row >= 0 && cell.column >= 0);
  if (!cells.length) return remark("No wait for a peer was seen.");
  const ranked = peers.every(peer => peer.unknown || peer.rank != null);
  return [matrix({ id: "wait-matrix", label: "Who waited for whom", cells, rows: waiters.map(nodeName),
    blamed: waiters.map(process => blames.get(process.id)),
    columns: peers.map(peer => peer.unknown ? "not recorded" : ranked ? String(peer.rank) : nodeName(peer)),
    titles: ["who waited", joined([state.directWaits ? "for the messages of" : "because of", ranked && "rank"])],
    describe: (row, column, cell) => [
      `${nodeLabel(waiters[row])} waited for ${peers[column].unknown ? "peers that were not recorded" : nodeLabel(peers[column])}`,
      cell && `${asTime(cell.direct_ns)} for its messages`, cell && `${asTime(cell.caused_ns)} because of it`],
    open: cell => cell.direct_ns || cell.peer.unknown ? openLink({ from: waiters[cell.row], to: cell.peer }) : narrowTo(cell.peer) }),
  rampLegend("Time waited", asTime(0), asTime(scale.high)),
  data.job_ranks > jobRanks.length && remark("These are the longest waits. The map, under Waiting, covers all ranks.")];
}

function drawWaits() {
  if (!jobRanks.length) return;
  const choice = (direct, id, title, text) => html("button", { id, title, "aria-pressed": state.directWaits === direct,
    onclick: () => { state.directWaits = direct; drawWaits(); } }, text);
  refill($("waits"), html("div", { class: "bar" }, html("h2", { class: "grow whole" }, "Who waited for whom"),
    choice(false, "by-cause", "Charge each wait to the rank at the start of its chain of waits", "Causes"),
    choice(true, "by-sender", "Charge each wait to the sender of the message that ended it", "Direct")),
  waitMatrix(state.directWaits ? "direct_ns" : "caused_ns"));
  saveLink();
}

function drawJob() {
  $("job").hidden = $("job-link").hidden = !jobRanks.length;
  if (!jobRanks.length) return;
  $("rank-times").firstElementChild.append(html("span", { class: "legend" }, TIME_PARTS.map(([, name, ink]) =>
    html("span", {}, html("i", { style: `background: var(--${ink})` }), name))));
  $("rank-times").append(timeBars(jobRanks));
  if (data.job_ranks > jobRanks.length)
    $("rank-times").append(
      remark(`These ${jobRanks.length} of ${asCount(data.job_ranks)} caused most waiting. The table "Waiting" has the rest.`));
}
