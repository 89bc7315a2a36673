// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The header, the tiles, the findings and the two distributions.

function drawHeader() {
  const hosts = report.hosts.map(h => h.host);
  const where = hosts.length > 3 ? plural(hosts.length, "host") : hosts.join(", ");
  document.title = `ibvtrace report: ${where}`;
  $("about").textContent = [where, report.start && report.start.slice(0, 19).replace("T", " ") + " UTC",
    asTime(report.duration_ns), plural(report.events, "event")].filter(Boolean).join("  \u00b7  ");
  const notes = [...report.problems];
  const atLeast = report.lost_events_is_lower_bound;
  if (report.lost_events)
    notes.push(`${atLeast ? "At least " : ""}${plural(report.lost_events, "event")} lost: counts are lower bounds.`);
  else if (!report.complete && !report.problems.length)
    notes.push("Some events may be missing: counts are lower bounds.");
  else if (atLeast) notes.push("Some events were overwritten or cannot be read: counts are lower bounds.");
  if (report.totals.sends.sampled || report.totals.recvs.sampled)
    notes.push("The program drives queues itself: * marks counts from sampling, ~ estimates, and a dash what is unknown.");
  else if (report.totals.qps && report.totals.sends.bytes == null)
    notes.push("The trace lacks the posts or the completions; a dash marks what is unknown.");
  if (report.unsearched_qps)
    notes.push(`Too many QPs share a number: the search for a peer was given up for ${plural(report.unsearched_qps, "QP")}.`);
  if (report.filter) notes.push(`Filtered by ${report.filter}.`);
  $("notes").append(...notes.map(note => html("p", { class: "note" }, note)));
}

function drawTiles() {
  const { sends, recvs, latency_ns: latency, send_bytes_per_s: rate, qps, processes } = report.totals;
  const { errors: error, warnings: warning } = data;
  const tile = (title, value, detail, tone = "") =>
    html("div", { class: "tile " + tone }, html("span", {}, title), html("b", {}, value), html("span", {}, detail));
  const verdict = error ? [plural(error, "error"), warning ? plural(warning, "warning") : "no warnings", "error"] :
    warning ? [plural(warning, "warning"), "no errors", "warning"] : ["No errors", "no warnings", "good"];
  $("tiles").append(
    tile("Diagnosis", ...verdict),
    tile("Queue pairs", asCount(qps), "in " + plural(processes, "process", "processes")),
    tile("Sends delivered", asCountOf(sends, sends.delivered), `of ${asCountOf(sends, sends.posted)} posted`),
    tile("Receives completed", asCountOf(recvs, recvs.completed), `of ${asCountOf(recvs, recvs.posted)} posted`),
    tile("Carried by sends", asBytes(sends.delivered_bytes), rate == null ? "" : asBytes(rate) + "/s on average"),
    tile("Median latency", asTime(latency.p50),
      latency.p50 == null ? "none measured" : `p99 ${asTime(latency.p99)}`));
}

function findingCard(finding, index) {
  const place = findingPlace(finding);
  return html("details", { class: "finding " + finding.severity, open: index < 3 ? "" : null },
    html("summary", {}, html("span", { class: "badge" }, finding.severity), html("code", {}, finding.rule),
      place && html("span", { class: "faint" }, place), html("div", {}, html("b", {}, finding.summary))),
    html("ul", {}, finding.evidence.map(line => html("li", {}, line))),
    finding.advice && html("p", {}, html("b", {}, "What to do: "), finding.advice),
    finding.time_ns != null && html("button", { onclick: () => showMoment(finding.time_ns, finding) },
      "Show on the timeline"));
}

function drawFindings() {
  $("findings").append(report.findings.length ?
    html("div", { class: "findings" }, report.findings.map(findingCard)) :
    html("p", { class: "good" }, "No rule found anything wrong in what was recorded."));
  if (data.omitted.findings)
    $("findings").append(html("p", { class: "faint" },
      `${asCount(data.omitted.findings)} more are in ibvtrace report --json.`));
}

// `buckets` are [value, count]. There are `bars` bars to each power of `base`, and each is as high
// as the square root of its count, so that a thin tail still shows.
function drawDistribution(section, buckets, base, bars, format) {
  section.hidden = !buckets.length;
  if (!buckets.length) return;
  const place = value => value ? Math.floor(Math.log(value) / Math.log(base) * bars + 1e-9) : -1;
  const bound = index => index < 0 ? 0 : Math.round(base ** (index / bars));
  const first = Math.max((Math.floor(place(buckets[0][0]) / bars) - (bars === 1)) * bars, -1);
  const counts = new Array(Math.max(place(buckets.at(-1)[0]) + 2 - first, 2 * bars + 2, 8)).fill(0);
  for (const [value, count] of buckets) counts[place(value) - first] += count;
  const total = counts.reduce((a, b) => a + b), peak = largest(counts);
  const step = 550 / counts.length, every = bars * Math.ceil(counts.length / bars / 8);
  section.append(svg("svg", { viewBox: "0 0 600 130" }, counts.flatMap((count, i) => {
    const height = count && Math.max(2, 105 * Math.sqrt(count / peak)), x = 25 + i * step;
    const tip = () => [`${format(bound(first + i))} to under ${format(bound(first + i + 1))}`,
      `${plural(count, "send")}, ${+(100 * count / total).toPrecision(3)}%`];
    return [svg("rect", { class: "cell info", x, y: 110 - height, width: step * 0.88, height, ...withTip(tip) }),
      (first + i) % every === 0 && svg("text",
        { class: "faint", x: x + (bars === 1) * step * 0.44, y: 126, "text-anchor": "middle" }, format(bound(first + i)))];
  }), svg("path", { d: "M25 110.5H575", stroke: "var(--line)" })));
}
