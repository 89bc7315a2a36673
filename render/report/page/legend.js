// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What stands under the timeline: the key to its colours, and what its lanes leave out.

function drawLegend() {
  const used = new Set(items.map(item => item.kind === UNSIGNALLED ? "unsignalled" : item.ink));
  if (slowestSends.some(isOutlier)) used.add("outlier");
  const labels = { send: "send", write: "write", read: "read", other: "other request", unsignalled: "unsignalled, at its post",
    recv: "receive", call: "control call", stage: "stage", notice: "flushed, or a notice", pending: PENDING,
    outlier: "unusually slow", error: "failed" };
  const inks = { unsignalled: items.find(item => item.kind === UNSIGNALLED)?.ink, outlier: "notice" };
  const shapes = { unsignalled: "tick", recv: "tick", outlier: "outlined" };
  const sample = key => key === "error" ? html("b", {}, CROSS) :
    html("i", { class: shapes[key], style: `background: var(--${inks[key] ?? key})` });
  $("legend").append(...Object.keys(labels).filter(key => used.has(key)).map(key => html("span", {}, sample(key), labels[key])));
  $("coverage").textContent = joined(coverage());
}

function coverage() {
  const kept = data.items.length, clockShift = largest(report.hosts.map(host => Math.abs(host.clock_offset_ns)));
  return [
    data.omitted.qps && `The ${asCount(qps.length)} QPs most worth a look have a lane.`,
    ...thinned ? ["A digest keeps few single requests, so a gap need not be a pause. A line shows when traffic began and ended."] : [
      data.omitted.items && `${asCount(kept)} of ${asCount(kept + data.omitted.items)} requests and calls are kept singly; ` +
        "--from, --to or --qp gives others.",
      data.windows?.length && "Shading shows how busy a QP was: zoom in, or double-click the strip under the axis, for single requests."],
    sum(report.calls.map(call => call.count)) > items.filter(item => item.kind === CALL).length &&
      "A gap between control calls need not be a pause.",
    clockShift && `The hosts' clocks were up to ${asTime(clockShift)} off; times are corrected.`];
}
