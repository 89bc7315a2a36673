// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Tables that sort and filter. A column is [title, value of a row, format]; no format means text.

const FIRST_ROWS = 12, MORE_ROWS = 200;
const tables = [];
const refreshTables = () => tables.forEach(table => table.refresh());

function tableRow(row, columns, open) {
  return html("tr", open ? { class: "opens", onclick: () => open(row) } : {},
    columns.map(([title, get, format], i) => {
      const value = get(row), failed = /^(Errors|Failed)$/.test(title) && value;
      const text = format ? format(value, row) : String(value ?? "\u2013");
      return html("td", format ? { class: failed ? "error" : null } : { class: "left", title: value },
        open && !i ? html("button", { class: "plain link" }, text) : text);
    }));
}

// What is unknown comes last, in either direction.
function sortedRows(rows, [, get, format], sign) {
  return rows.map(row => [get(row), row]).sort(([a], [b]) => a == null || b == null ? (a == null) - (b == null) :
    sign * (format ? a - b : compareText(a, b))).map(([, row]) => row);
}

/*
 * `open` is what a click on a row does. `owner` gives a row's { process, qp } for the filter box, and
 * `inPair` says whether the row stays when the page is narrowed.
 */
function addTable(id, title, rows, columns, { open, owner, inPair, omitted, where = "report --json" } = {}) {
  if (!rows.length) return;
  let limit = FIRST_ROWS;
  const body = html("tbody"), count = html("span", { class: "faint grow" });
  const search = html("input", { type: "search", maxlength: 200, "aria-label": "Filter " + title,
    placeholder: owner ? "Filter: rank 5, pid 71, host" : "Filter",
    oninput: () => { state.queries.set(id, search.value); refresh(); } });
  const more = html("button", { onclick: showMore });
  const heads = columns.map((column, i) => html("th", { class: column[2] ? null : "left", scope: "col", onclick: () => sort(i + 1) },
    html("button", { class: "plain" }, column[0])));
  const textOf = row => columns.filter(column => !column[2]).map(([, get]) => get(row) ?? "").join(" ");

  function refresh() {
    const typed = state.queries.get(id) ?? "", order = state.sorts.get(id) ?? 0, by = columns[Math.abs(order) - 1];
    const matches = parseQuery(typed);
    let found = rows.filter(row => (inPair?.(row) ?? true) && (!typed || matches({ text: textOf(row), ...owner?.(row) })));
    if (by) found = sortedRows(found, by, Math.sign(order));
    heads.forEach((head, i) => { head.ariaSort = columns[i] !== by ? null : order > 0 ? "ascending" : "descending"; });
    body.replaceChildren(...found.slice(0, limit).map(row => tableRow(row, columns, open)));
    count.textContent = joined([found.length < rows.length && `${asCount(found.length)} of ${asCount(rows.length)}`,
      omitted && `${asCount(omitted)} more are in ibvtrace ${where}`], "; ");
    if (search.value !== typed) search.value = typed;
    search.hidden = rows.length < 3 && !typed;
    more.hidden = found.length <= limit;
    more.textContent = found.length - limit > MORE_ROWS ? `Show ${MORE_ROWS} more of ${asCount(found.length)}` :
      `Show all ${asCount(found.length)}`;
    saveLink();
  }
  function sort(column) {
    const first = columns[column - 1][2] ? -column : column;
    state.sorts.set(id, state.sorts.get(id) === first ? -first : first);
    refresh();
  }
  function showMore() {
    limit += MORE_ROWS;
    refresh();
    body.rows[limit - MORE_ROWS].querySelector("button")?.focus({ preventScroll: true });
  }

  tables.push({ id, refresh });
  $("tables").append(html("section", { id },
    html("div", { class: "bar" }, html("h2", { class: inPair ? null : "whole" }, title), count, search),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)), more));
}

const spread = (title, key) => ["p50", "p99", "max"].map(p => [`${title} ${p}`, row => row[key][p], asTime]);
const TRAFFIC_COLUMNS = [
  ["Sends", r => r.sends, (count, r) => asCountOf(r.sendAccuracy, count)], ["Bytes sent", r => r.sent, asBytes],
  ["Receives", r => r.recvs, (count, r) => asCountOf(r.recvAccuracy, count)], ["Bytes received", r => r.received, asBytes],
  ["Errors", r => r.errors, asCount], ["Flushed", r => r.flushed, asCount], ...spread("Latency", "latency_ns")];

function addTrafficTables() {
  addTable("slowest", "Slowest sends", slowestSends, [["QP", s => qpLabel(s.qp)], ["Peer", s => peerLabel(s.qp)],
    ["Opcode", s => s.name], ["wr_id", s => "0x" + s.wrId], ["Size", s => s.length, asBytes],
    ["Posted at", s => s.begin, asInstant], ["Latency", s => s.duration, asTime]],
  { open: s => showPin(pinOfItem(s)), owner: s => ({ process: s.process, qp: s.qp.number }), inPair: s => pairHasQp(s.qp) });
  addTable("qps", "Queue pairs", qps, [["Process", q => processLabel(q.process)],
    ["QP", q => joined([q.device, String(q.number), q.type])], ["Peer", peerLabel], ...TRAFFIC_COLUMNS,
    ["Queue depth", q => q.depth, asCount]],
  { open: q => showLane(q.lane), owner: q => ({ process: q.process, qp: q.number }), inPair: pairHasQp, omitted: data.omitted.qps });
  if (data.idle_qps)
    ($("qps") ?? $("tables")).append(
      remark(`${asCount(data.idle_qps)} idle QPs, with no traffic seen, are left out; ibvtrace report --json has them.`));
  addTable("processes", "Processes", processes, [["Process", processLabel], ["Name", p => p.name],
    ["QPs", p => p.qpCount, asCount], ...TRAFFIC_COLUMNS, ["Time registering", p => p.registering, asTime]],
  { open: p => showLane(p.lane), owner: process => ({ process }), inPair: pairHasProcess, omitted: data.omitted.processes });
  addTable("ranks", "Waiting", processes.filter(p => p.waiting != null), [["Process", processLabel],
    ["Waited for peers", p => p.waiting, asTime], ["Kept others waiting", p => p.caused, asTime]],
  { open: p => showLane(p.lane), owner: process => ({ process }), inPair: pairHasProcess });
  addTable("opcodes", "Opcodes", report.opcodes, [["Opcode", o => o.opcode],
    ["Completed", o => o.completed, asCount], ["Bytes", o => o.bytes, asBytes],
    ["Smallest", o => o.size_bytes.min, asBytes], ["Mean size", o => o.size_bytes.mean, asBytes],
    ["Largest", o => o.size_bytes.max, asBytes], ...spread("Latency", "latency_ns")]);
}

function addTables() {
  const timed = [["Count", c => c.count, asCount], ["Total time", c => c.total_ns, asTime], ...spread("Duration", "duration_ns")];
  addTrafficTables();
  addTable("calls", "Control calls", report.calls,
    [["Call", c => c.name], ["Failed", c => c.failed, asCount], ...timed]);
  addTable("stages", "The program's stages", report.stages, [["Stage", s => s.name], ...timed]);
  addTable("counters", "Port counters that rose", report.port_counters, [["Port", portLabel],
    ["Seen from", c => c.host], ["Counter", c => c.counter + (c.saturated ? " (saturated)" : "")],
    ["Increase", c => c.increase, asCount]], { omitted: data.omitted.port_counters });
  addTable("links", "Link changes", report.link_changes, [["Change", l => l.kind], ["Port", portLabel],
    ["Other end", l => l.peer && portLabel(l.peer)], ["Before", l => l.before], ["After", l => l.after],
    ["Seen at", l => l.time_ns, asInstant]],
  { open: l => showMoment(l.time_ns), omitted: report.link_changes_omitted, where: "export --format csv" });
}
