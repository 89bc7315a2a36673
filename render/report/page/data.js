// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Unpacks what html.c wrote: the report, and the processes and QPs, which come as rows to save room.

// Control characters and direction overrides are spelt out, as in the text report.
function visible(value) {
  if (typeof value === "string")
    return value.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
      c => [...new TextEncoder().encode(c)].map(b => "\\x" + b.toString(16).padStart(2, "0")).join(""));
  if (value && typeof value === "object")
    for (const key of Object.keys(value)) value[key] = visible(value[key]);
  return value;
}

const data = JSON.parse($("data").textContent);
const report = visible(data.report);
const names = visible(data.names);

// Whether some of the report comes from digests that keep few single requests, which then say nothing of a rate.
const thinned = report.digests?.thinned > 0;

// enum accuracy of html_tables.c
const ACCURACIES = [{}, { sampled: true, exact: true }, { sampled: true, exact: false }];

const trafficOf = ([sendAccuracy, sends, sent, recvAccuracy, recvs, received, errors, flushed, p50, p99, max, depth,
  first, last]) => ({ sendAccuracy: ACCURACIES[sendAccuracy], sends, sent, recvAccuracy: ACCURACIES[recvAccuracy], recvs,
  received, errors, flushed, latency_ns: { p50, p99, max }, depth, first, last });

// The most worth a look come first. One that is `outside` is only named, as another's peer or as a culprit.
const allProcesses = data.processes.map(([id, host, pid, rank, name, ended, qpCount, registering, waiting, caused, traffic]) =>
  ({ id, host: visible(host), pid, rank, name: visible(name), ended, qpCount, registering, waiting, caused, outside: !traffic,
    qps: [], ...trafficOf(traffic ?? []) }));
const processes = allProcesses.filter(p => !p.outside);
const processById = new Map(allProcesses.map(p => [p.id, p]));

const qps = data.qps.map(([id, process, device, number, type, peerId, peerProcess, peerNumber, opcode, traffic, activity]) =>
  ({ id, process: processById.get(process), device: names[device], number, type: names[type], opcode: names[opcode],
    peer: peerId == null ? null : { id: peerId, process: processById.get(peerProcess), number: peerNumber },
    activity, ...trafficOf(traffic) }));
const qpById = new Map(qps.map(q => [q.id, q]));
for (const qp of qps) qp.process.qps.push(qp);

const findings = report.findings.map((finding, index) => ({ ...finding, ...data.findings[index], index }));
const bottlenecks = report.bottlenecks;
// For each process that a finding blames, the first such finding.
const blames = new Map(findings.filter(f => f.severity !== "info").reverse().map(f => [f.culprit_id, f]));
const firstBlame = members => members.map(process => blames.get(process.id)).find(Boolean);

const manyHosts = new Set(allProcesses.map(p => p.host)).size > 1;
const processLabel = p => joined([p.host, p.pid != null && `pid ${p.pid}`, p.rank != null && `rank ${p.rank}`]);
const shortLabel = p => p.rank != null ? `rank ${p.rank}` : joined([manyHosts && p.host, `pid ${p.pid}`]);
const whyOutside = report.filter && !data.omitted.processes ? "outside the filter" : "not on this page";
const fullLabel = p => processLabel(p) + (p.outside ? ` (${whyOutside})` : "");
const qpLabel = q => `${fullLabel(q.process)} QP ${q.number}`;
const peerLabel = q => q.peer && `${shortLabel(q.peer.process)} QP ${q.peer.number}`;
const portLabel = c => `${c.name || c.device || c.guid} port ${c.port}`;
// Of a finding or a bottleneck.
const placeLabel = f => joined([processLabel(f), f.device, f.qp_num != null && `QP ${f.qp_num}`]);

// Of some neighbouring processes.
function rangeLabel(members) {
  const first = members[0], last = members.at(-1);
  if (first === last) return shortLabel(first);
  return last.rank != null ? `ranks ${first.rank}\u2013${last.rank}` : `${shortLabel(first)} +${members.length - 1}`;
}

const byRank = (a, b) => (a.rank ?? 1e10) - (b.rank ?? 1e10) || compareText(a.host, b.host) || a.pid - b.pid;
const bytesOf = t => (t.sent ?? 0) + (t.received ?? 0);
const requestsOf = t => (t.sends ?? 0) + (t.recvs ?? 0);
const byTraffic = (a, b) => bytesOf(b) - bytesOf(a) || requestsOf(b) - requestsOf(a);

// The least power of two that cuts so many processes into few enough groups; as in html_map.c.
const MOST_GROUPS = 32;
const groupSize = count => 2 ** Math.max(0, Math.ceil(Math.log2(count / MOST_GROUPS)));
