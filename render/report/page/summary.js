// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The header, the notes and the tiles.

const addNote = text => $("notes").appendChild(html("p", { class: "note" }, text));

function drawHeader() {
  const hosts = report.hosts.map(h => h.host);
  const where = hosts.length > 3 ? plural(hosts.length, "host") : hosts.map(host => shorten(host, 40)).join(", ");
  document.title = `ibvtrace report: ${where}`;
  $("about").textContent = joined([where, report.start && report.start.slice(0, 19).replace("T", " ") + " UTC",
    asTime(report.duration_ns), plural(report.events, "event")], "  \u00b7  ");
  report.problems.forEach(addNote);
  const atLeast = report.lost_events_is_lower_bound;
  if (report.lost_events)
    addNote(`${atLeast ? "At least " : ""}${plural(report.lost_events, "event")} lost: counts are lower bounds.`);
  else if (!report.complete && !report.problems.length)
    addNote("Some events may be missing: counts are lower bounds.");
  else if (atLeast) addNote("Some events were overwritten or cannot be read: counts are lower bounds.");
  if (report.totals.sends.sampled || report.totals.recvs.sampled)
    addNote("The program drives queues itself: * marks counts from sampling, ~ estimates, and a dash what is unknown.");
  else if (report.totals.qps && report.totals.sends.bytes == null)
    addNote("The trace lacks the posts or the completions; a dash marks what is unknown.");
  if (thinned) addNote(report.digests.limits.join(" "));
  if (report.unsearched_qps)
    addNote(`Too many QPs share a number: the search for a peer was given up for ${plural(report.unsearched_qps, "QP")}.`);
  if (report.filter) addNote(`Filtered by ${report.filter}.`);
  report.notes?.forEach(addNote);
}

// Such as "1 error and 2 warnings"; empty if the filter hides neither.
function hiddenFindings() {
  const { error, warning } = report.outside_filter?.findings ?? {};
  return joined([error && plural(error, "error"), warning && plural(warning, "warning")], " and ");
}

// The first tile's value, its detail and its tone.
function verdict() {
  const { errors, warnings } = data, hidden = hiddenFindings() && `the filter hides ${hiddenFindings()}`;
  const slow = bottlenecks.length && plural(bottlenecks.length, "bottleneck");
  const detail = (...parts) => hidden || joined(parts, ", ");
  if (errors) return [plural(errors, "error"), detail(warnings ? plural(warnings, "warning") : "no warnings", slow), "error"];
  if (warnings) return [plural(warnings, "warning"), detail("no errors", slow), "warning"];
  if (hidden) return ["None shown", hidden, "warning"];
  return slow ? [slow, "no errors or warnings", "info"] : ["No errors", "no warnings", "good"];
}

function drawTiles() {
  const { sends, recvs, latency_ns: latency, send_bytes_per_s: rate, qps: qpCount, processes: processCount } = report.totals;
  const tile = (title, value, detail, tone = "") =>
    html("div", { class: "tile " + tone }, html("span", {}, title), html("b", {}, value), html("span", {}, detail));
  const posted = queue => queue.posted == null ? "" : report.period ? `${asCountOf(queue, queue.posted)} posted in this period` :
    `of ${asCountOf(queue, queue.posted)} posted`;
  $("tiles").append(
    tile("Diagnosis", ...verdict()),
    tile("Queue pairs", asCount(qpCount), "in " + plural(processCount, "process", "processes")),
    tile("Sends delivered", asCountOf(sends, sends.delivered), posted(sends)),
    tile("Receives completed", asCountOf(recvs, recvs.completed), posted(recvs)),
    tile("Carried by sends", asBytes(sends.delivered_bytes), rate == null ? "" : asBytes(rate) + "/s on average"),
    tile("Median send latency", asTime(latency.p50),
      latency.p50 == null ? "none measured" : `p99 ${asTime(latency.p99)}`));
}
