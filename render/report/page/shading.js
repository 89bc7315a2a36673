// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What a row shows in place of single requests: those of its QP that were not kept, or all that are folded into it.

// How busy some QPs were in each step of the series, from 0 to 1. It is null if that is known of none of them.
function busyness(queuePairs) {
  const { start_ns: start, interval_ns: interval, sends } = report.series, steps = new Float32Array(sends.length);
  for (const qp of queuePairs) {
    if (qp.activity) {
      const digits = Array.from(qp.activity, Number), weight = (requestsOf(qp) || 1) / (sum(digits) || 1);
      digits.forEach((digit, i) => { steps[i] += digit * weight; });
    } else if (!data.windows) {
      for (const item of qp.lane.items.filter(i => isRequest(i) && !i.status)) steps[Math.floor((item.end - start) / interval)]++;
    }
  }
  const peak = largest(steps);
  return peak ? steps.map(value => value / peak) : null;
}

const hasShading = row => row.members ? !isUnfolded(row) : !!(row.lane.qp && (data.windows || thinned));

function summaryOf({ lane, members, children }) {
  const queuePairs = lane.qp ? [lane.qp] : lane.process ? children.flatMap(child => child.qp ?? []) : members.flatMap(p => p.qps);
  const owners = (lane.process?.qps.length ? queuePairs : members).filter(owner => owner.first != null);
  const opcode = best(queuePairs, requestsOf)?.opcode ?? "SEND";
  const folded = (lane.qp ? [] : [...queuePairs, ...lane.process ? [] : members]).flatMap(owner => owner.lane.items);
  const steps = thinned ? null : busyness(queuePairs);
  // Where the shading leaves out some traffic, a line says when the traffic began and ended.
  const partial = !steps || (data.windows && queuePairs.some(qp => !qp.activity && requestsOf(qp)));
  return { steps, ink: inkOf(opcode === "RECV" ? RECV : SEND, opcode),
    span: partial && owners.length > 0 && [best(owners, o => -o.first).first, largest(owners.map(o => o.last))],
    failures: folded.filter(item => item.ink === "error"), outliers: folded.filter(isOutlier) };
}

function drawShading(pen, row, top) {
  row.summary = row.summary ?? summaryOf(row);
  const { steps, ink, span } = row.summary, { start_ns: start, interval_ns: interval } = report.series;
  const shade = (begin, end, alpha, tint = ink) => band(pen, tint, begin, end, top + 3, row.height - 7, alpha);
  if (span) band(pen, ink, ...span, top + row.height / 2 - 1, 2, 0.6);
  // Steps that are narrower than a pixel are taken together.
  const stride = Math.ceil(1 / pixelsOf(0, interval));
  for (let i = 0; i < (steps?.length ?? 0); i += stride) {
    const busy = stride === 1 ? steps[i] : largest(steps.subarray(i, i + stride));
    if (busy) shade(start + i * interval, start + (i + stride) * interval, 0.1 + busy * 0.45);
  }
  if (row.lane.qp && !thinned) for (const [begin, end] of data.windows.filter(isWindowOpen)) shade(begin, end, 1, "card");
}

// Folding hides neither an outlier nor a failure.
function drawFoldedItems(pen, { summary: { outliers, failures } }, top) {
  for (const item of outliers.filter(isShown)) {
    const [x, , width] = itemBox(item);
    drawOutlier(pen, item, [x, top + 4, width, 12]);
  }
  for (const item of failures.filter(isShown)) drawCross(pen, xOf(item.end), top + 10);
}

function foldedItemAt({ summary }, x) {
  const isUnder = item => (([left, , width]) => x >= left - 2 && x <= left + width + 2)(itemBox(item));
  return summary?.failures.find(item => Math.abs(xOf(item.end) - x) <= 6) ?? summary?.outliers.filter(isShown).find(isUnder);
}
