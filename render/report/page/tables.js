// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Tables that sort and filter. A column is [title, value of a row, format]; no format means text.

const FIRST_ROWS = 12;

function tableRow(row, columns, open) {
  return html("tr", open ? { class: "link", onclick: () => open(row) } : {},
    columns.map(([title, get, format]) => {
      const value = get(row), failed = /^(Errors|Failed)$/.test(title) && value;
      return format ? html("td", { class: failed ? "error" : null }, format(value, row)) :
        html("td", { class: "left", title: value }, String(value ?? "\u2013"));
    }));
}

function addTable(id, title, rows, columns, { open, omitted, where = "report --json" } = {}) {
  if (!rows.length) return;
  const body = html("tbody");
  const search = html("input", { type: "search", placeholder: "Filter", "aria-label": "Filter", oninput: refresh });
  const more = html("button", { onclick: () => { limit = Infinity; refresh(); } });
  const heads = columns.map((column, i) =>
    html("th", { class: column[2] ? null : "left", onclick: () => sort(i) }, column[0]));
  let limit = FIRST_ROWS;

  function refresh() {
    const words = search.value.toLowerCase();
    const found = rows.filter(row => columns.some(([, get, format]) =>
      !format && String(get(row)).toLowerCase().includes(words)));
    body.replaceChildren(...found.slice(0, limit).map(row => tableRow(row, columns, open)));
    more.hidden = found.length <= limit;
    more.textContent = `Show all ${asCount(found.length)}`;
  }
  function sort(index) {
    const [, get, format] = columns[index], sign = heads[index].ariaSort === "descending" ? 1 : -1;
    heads.forEach(head => head.removeAttribute("aria-sort"));
    heads[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows = [...rows].sort((a, b) => sign * (format ? (get(a) ?? -1) - (get(b) ?? -1) :
      String(get(a)).localeCompare(String(get(b)), "en", { numeric: true })));
    refresh();
  }

  search.hidden = rows.length <= FIRST_ROWS;
  refresh();
  $("tables").append(html("section", { id },
    html("div", { class: "bar" }, html("h2", {}, title), html("span", { class: "faint grow" },
      omitted ? `${asCount(omitted)} more are in ibvtrace ${where}` : ""), search),
    html("div", { class: "scroll" }, html("table", {}, html("thead", {}, html("tr", {}, heads)), body)), more));
}

const spread = key => ["p50", "p99", "max"].map(p => [p, row => row[key][p], asTime]);
const flushed = r => r.sends.flushed == null ? null : r.sends.flushed + r.recvs.flushed;
const TRAFFIC_COLUMNS = [
  ["Sends", r => r.sends.sampled ? r.sends.posted : r.sends.delivered, (count, r) => asCountOf(r.sends, count)],
  ["Bytes", r => r.sends.delivered_bytes, asBytes],
  ["Receives", r => r.recvs.completed, (count, r) => asCountOf(r.recvs, count)],
  ["Bytes", r => r.recvs.bytes, asBytes],
  ["Errors", r => flushed(r) == null ? null : r.sends.errors + r.recvs.errors - flushed(r), asCount],
  ["Flushed", flushed, asCount], ...spread("latency_ns")];
const portLabel = c => `${c.name || c.device || c.guid} port ${c.port}`;

function drawTables() {
  addTable("qps", "Queue pairs", report.qps, [["QP", qpLabel], ["Device", q => `${q.device} ${q.type ?? ""}`],
    ["Peer", q => q.peer && qpLabel(q.peer)], ...TRAFFIC_COLUMNS, ["Depth", q => q.sends.max_depth, asCount]],
  { open: q => showSpan(q.first_ns, q.last_ns, q), omitted: data.omitted.qps });
  if (data.idle_qps)
    $("qps").append(html("p", { class: "faint" },
      `${asCount(data.idle_qps)} idle QPs, with no traffic seen, are left out; ibvtrace report --json has them.`));
  addTable("processes", "Processes", report.processes, [["Process", processLabel], ["Name", p => p.name],
    ["QPs", p => p.qps, asCount], ...TRAFFIC_COLUMNS, ["Registering", p => p.registration.total_ns, asTime]],
  { open: p => showSpan(null, null, p), omitted: data.omitted.processes });
  addTable("opcodes", "Opcodes", report.opcodes, [["Opcode", o => o.opcode],
    ["Completed", o => o.completed, asCount], ["Bytes", o => o.bytes, asBytes],
    ["Smallest", o => o.size_bytes.min, asBytes], ["Mean size", o => o.size_bytes.mean, asBytes],
    ["Largest", o => o.size_bytes.max, asBytes], ...spread("latency_ns")]);
  addTable("slowest", "Slowest sends", report.slowest, [["QP", qpLabel], ["Opcode", s => s.opcode],
    ["wr_id", s => s.wr_id], ["Size", s => s.length, asBytes], ["Posted at", s => s.time_ns, asInstant],
    ["Latency", s => s.latency_ns, asTime]], { open: s => showSpan(s.time_ns, s.time_ns + s.latency_ns, s) });
  const timed = [["Count", c => c.count, asCount], ["Total", c => c.total_ns, asTime], ...spread("duration_ns")];
  addTable("calls", "Control calls", report.calls,
    [["Call", c => c.name], ["Failed", c => c.failed, asCount], ...timed]);
  addTable("stages", "The program's stages", report.stages, [["Stage", s => s.name], ...timed]);
  addTable("counters", "Port counters that rose", report.port_counters, [["Port", portLabel],
    ["Seen from", c => c.host], ["Counter", c => c.counter + (c.saturated ? " (saturated)" : "")],
    ["Increase", c => c.increase, asCount]], { omitted: data.omitted.port_counters });
  addTable("links", "Link changes", report.link_changes, [["Change", l => l.kind], ["Port", portLabel],
    ["Other end", l => l.peer && portLabel(l.peer)], ["Before", l => l.before], ["After", l => l.after],
    ["Seen at", l => l.time_ns, asInstant]],
  { open: l => showMoment(l.time_ns, {}), omitted: report.link_changes_omitted, where: "export --format csv" });
}
