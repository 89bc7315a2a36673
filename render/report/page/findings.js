// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The cards of the findings and the bottlenecks.

const OPEN_CARDS = 3;

function card({ badge, name, tone, open }, subject, ...more) {
  return html("details", { class: "finding " + tone, open: open ? "" : null },
    html("summary", {}, html("span", { class: "badge" }, badge), html("code", {}, name),
      html("span", { class: "faint" }, placeLabel(subject)), html("div", {}, html("b", {}, subject.summary))),
    html("ul", {}, subject.evidence.map(line => html("li", {}, line))), ...more);
}

const labelled = (label, text) => text && html("p", {}, html("b", {}, label + ": "), text);
const faultLabel = finding => finding.likely ? "likely at fault" : "at fault";

function findingCard(finding) {
  const { culprit, severity, index } = finding;
  return card({ badge: severity.toUpperCase(), name: finding.rule, tone: severity, open: index < OPEN_CARDS }, finding,
    labelled(finding.likely ? "Likely at fault" : "At fault",
      culprit && processLabel(culprit) + (culprit.pid == null ? ", which was not recorded" : "")),
    labelled("What to do", finding.advice),
    finding.time_ns != null && html("button", { onclick: () => showPin(pinOfFinding(finding)) }, "Show on the timeline"));
}

function bottleneckCard(bottleneck, index) {
  const { cost_ns: cost, cost_is_upper_bound: atMost } = bottleneck, lane = laneOf(bottleneck);
  const badge = joined(["costs", atMost && "up to", asTime(cost)]);
  return card({ badge, name: bottleneck.kind, tone: "info", open: index < OPEN_CARDS }, bottleneck,
    labelled("What to change", bottleneck.advice),
    lane && html("button", { onclick: () => showLane(lane) }, "Show its lane"));
}

function drawFindings() {
  fill($("findings"), {}, [
    findings.length ? html("div", { class: "findings" }, findings.map(findingCard)) :
      hiddenFindings() ? html("p", {}, "The filter hides every finding.") :
        html("p", { class: "good" }, "No rule found anything wrong in what was recorded."),
    data.omitted.findings > 0 && remark(`${asCount(data.omitted.findings)} more are in ibvtrace report --json.`)]);
  $("bottlenecks").hidden = !bottlenecks.length;
  $("bottlenecks").append(html("div", { class: "findings" }, bottlenecks.map(bottleneckCard)));
}
