// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Draws the rows that are in sight: their items on a canvas, and their labels as text beside it.

const LEAST_WINDOW_PIXELS = 60, LEAST_SLOW_PIXELS = 3, OUTLIER_FACTOR = 10, INDENT = 10;

const pixelsOf = (begin, end) => xOf(end) - xOf(begin);
const isWindowOpen = ([begin, end]) => pixelsOf(begin, end) >= LEAST_WINDOW_PIXELS || end - begin < NARROWEST_NS;

// One of the slowest sends shows as soon as its own length does, whatever its window.
const isShown = item => item.end >= view.begin && item.begin <= view.end && (!item.window || isWindowOpen(item.window) ||
  (item.place > 0 && pixelsOf(item.begin, item.end) >= LEAST_SLOW_PIXELS));

// [x, y, width, height] within its lane.
function itemBox(item) {
  const { lane, kind } = item, x = Math.max(xOf(item.begin), GUTTER), width = Math.min(xOf(item.end), view.width) - x;
  const least = item.ink === "error" || kind === MARK ? 4 : kind === CALL ? 3 : 1.5;
  if (isTick(item)) return [x - least / 2, kind === UNSIGNALLED ? lane.postsAt : lane.ticksAt, least, TICK_HEIGHT];
  return [x, 3 + item.level * lane.step, Math.max(width > 4 ? width - 1 : width, least), lane.step - 1];
}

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

// What a row shows in place of single requests: those of its QP that were not kept, or all that are folded into it.
function summaryOf({ lane, members, children }) {
  const queuePairs = lane.qp ? [lane.qp] : lane.process ? children.flatMap(child => child.qp ?? []) : members.flatMap(p => p.qps);
  const owners = (lane.process?.qps.length ? queuePairs : members).filter(owner => owner.first != null);
  const opcode = best(queuePairs, requestsOf)?.opcode ?? "SEND";
  const within = lane.qp ? [] : [...queuePairs, ...lane.process ? [] : members];
  return { steps: busyness(queuePairs), ink: inkOf(opcode === "RECV" ? RECV : SEND, opcode),
    span: owners.length > 0 && [best(owners, o => -o.first).first, largest(owners.map(o => o.last))],
    failures: within.flatMap(owner => owner.lane.items.filter(item => item.ink === "error")) };
}

function drawCross(pen, x, y) {
  box(pen, "error", x - 6, y - 6, 12, 12);
  pen.beginPath();
  for (const slope of [3, -3]) {
    pen.moveTo(x - 3, y - slope);
    pen.lineTo(x + 3, y + slope);
  }
  strokeAs(pen, { ink: "card" });
}

function drawSummary(pen, row, top) {
  row.summary = row.summary ?? summaryOf(row);
  const { steps, ink, span, failures } = row.summary, { start_ns: start, interval_ns: interval } = report.series;
  const shade = (begin, end, alpha, tint = ink) => band(pen, tint, begin, end, top + 3, row.height - 7, alpha);
  // A line says only when the traffic began and ended.
  if (!steps && span) band(pen, ink, ...span, top + row.height / 2 - 1, 2, 0.6);
  // Steps that are narrower than a pixel are taken together.
  const stride = Math.ceil(1 / pixelsOf(0, interval));
  for (let i = 0; i < (steps?.length ?? 0); i += stride) {
    const busy = stride === 1 ? steps[i] : largest(steps.subarray(i, i + stride));
    if (busy) shade(start + i * interval, start + (i + stride) * interval, 0.1 + busy * 0.45);
  }
  if (row.lane.qp) for (const [begin, end] of data.windows.filter(isWindowOpen)) shade(begin, end, 1, "card");
  for (const item of failures.filter(isShown)) drawCross(pen, xOf(item.end), top + 10);
}

function drawItem(pen, item, [x, y, width, height], alpha) {
  box(pen, item.ink, x, y, width, height, alpha);
  if (width < 36 || height < 10) return;
  const text = [itemTitle(item), item.name].find(words => words.length * LETTER_WIDTH * 1.1 + 10 < width);
  if (text) write(pen, text, x + 4, y + height / 2 + 0.5, width - 8, alpha < 1 ? "text" : inkOn[item.ink]);
}

// One of the slowest sends that took many times what is usual for its QP.
const isOutlier = item => item.place > 0 && item.duration >= OUTLIER_FACTOR * item.qp.latency_ns.p50;

function drawOutlier(pen, item, [x, y, width, height]) {
  box(pen, "text", x - 1, y - 1, width + 2, height + 2);
  box(pen, "notice", x, y, width, height);
  if (width > 44 && height > 10) write(pen, asTime(item.duration), x + 4, y + height / 2 + 0.5, width - 6, inkOn.notice);
}

// Beside a pinned item the others are pale. Outliers and failures come last, so that nothing hides them.
function drawItems(pen, lane, top) {
  const drawn = new Map(), outliers = [], failures = [];
  const alpha = state.pin?.marks.some(mark => mark.lane === lane) ? 0.4 : 1;
  for (const item of lane.items) {
    if (!isShown(item)) continue;
    const [x, y, width, height] = itemBox(item), last = drawn.get(y);
    if (isOutlier(item) && width >= LEAST_SLOW_PIXELS) outliers.push([item, [x, top + y, width, height]]);
    // Thousands may fall on one pixel.
    if (last && last.ink === item.ink && x >= last.x && x + width < last.right + 0.75) continue;
    drawn.set(y, { ink: item.ink, x, right: x + width });
    if (item.ink === "error") failures.push([item, [x, top + y, width, height]]);
    else drawItem(pen, item, [x, top + y, width, height], alpha);
  }
  for (const [item, place] of outliers) drawOutlier(pen, item, place);
  for (const [item, place] of failures) {
    drawItem(pen, item, place, 1);
    drawCross(pen, xOf(item.end), place[1] + place[3] / 2);
  }
}

function drawEnd(pen, time, top, height) {
  band(pen, "card", time, Infinity, top, height - 1, 1);
  band(pen, "faint", time, time, top, height - 1, 1);
  if (xOf(time) < view.width - 90) write(pen, "process ended", xOf(time) + 5, top + 11, 100, "faint");
}

function drawRow(pen, row, top, ticks) {
  const { lane, members, height } = row;
  if (members) box(pen, "band", 0, top, view.width, height);
  for (const tick of ticks) box(pen, "line", tick.x, top, 1, height, 0.7);
  box(pen, "line", 0, top + height - 1, view.width, 1);
  clipped(pen, top, height, () => {
    if (members && lane.process?.ended != null) drawEnd(pen, lane.process.ended, top, height);
    if (members ? !isUnfolded(row) : lane.qp && data.windows) drawSummary(pen, row, top);
    drawItems(pen, lane, top);
  });
}

function rowTitle({ lane: { process, qp, stage }, members }) {
  if (!process) return [rangeLabel(members)];
  if (!members) return qp ? [joined([qp.device, `QP ${qp.number}`, qp.type]), peerLabel(qp)] : [stage];
  if (process.outside) return [shortLabel(process), whyOutside];
  return [shortLabel(process), process.rank == null ? process.name : joined([manyHosts && process.host, `pid ${process.pid}`])];
}

function rowLabel(row) {
  const { lane, members, children, top, height, depth } = row, [title, more] = rowTitle(row);
  const owners = members ?? [lane.qp ?? {}], bytes = sum(owners.map(bytesOf));
  const blame = members && firstBlame(members);
  return html("div", { class: "label" + (row === cursorRow() ? " current" : ""),
    style: `top: ${top}px; height: ${height - 1}px; width: ${GUTTER}px; padding-left: ${4 + depth * INDENT}px` },
  html("div", {}, html("span", { class: "fold" }, !children?.length ? "" : row.open ? "\u25be" : "\u25b8"),
    html(members ? "b" : "span", {}, title),
    blame && html("span", { class: "badge " + blame.severity }, lane.process ? faultLabel(blame) : blame.rule),
    members && !blame && html("span", { class: "faint" }, more), bytes > 0 && html("span", { class: "faint amount" }, asBytes(bytes))),
  !members && more && html("div", { class: "faint" }, html("span", { class: "fold" }), html("span", {}, "\u2192 " + more)));
}

let labelsOf = [];
function drawLabels(inSight) {
  const wanted = [state.cursor, ...inSight];
  if (wanted.length === labelsOf.length && wanted.every((row, i) => row === labelsOf[i])) return;
  labelsOf = wanted;
  $("labels").replaceChildren(...inSight.map(rowLabel));
}

function drawLanes() {
  // The canvas sticks to the top of the scroller, and is no higher than the window.
  const extent = $("extent").offsetHeight, height = Math.min(extent, Math.max(innerHeight, 420));
  const pen = prepare($("lanes"), height), offset = clamp($("scroller").scrollTop - plotsHeight(), 0, extent - height);
  const inSight = rows.filter(row => row.top + row.height > offset && row.top < offset + height), ticks = timeTicks();
  for (const row of inSight) drawRow(pen, row, row.top - offset, ticks);
  drawOverlays(pen, 0, height);
  drawLabels(inSight);
  drawMarks(pen, offset);
}

function itemAt(row, x, y) {
  const within = slack => row.lane.items.filter(item => {
    if (!isShown(item)) return false;
    const [left, top, width, height] = itemBox(item);
    return x >= left - slack && x <= left + width + slack && y >= top - slack / 2 && y <= top + height + slack / 2;
  });
  const found = within(0).length ? within(0) : within(6);
  return found.find(item => item.ink === "error") ?? found.find(item => item.place) ?? found.at(-1) ??
    row.summary?.failures.find(item => Math.abs(xOf(item.end) - x) <= 6);
}

function rowLines(row) {
  const { lane: { process, qp }, members, children } = row;
  const traffic = qp ?? (members?.length === 1 && process);
  return [qp ? qpLabel(qp) : members && process ? joined([fullLabel(process), process.name]) : joined(rowTitle(row), ", "),
    qp?.peer && "peer " + qpLabel(qp.peer),
    traffic?.sent != null && `${asBytes(traffic.sent)} sent, ${asBytes(traffic.received)} received`,
    members && process?.qpCount > process?.qps.length && `${asCount(process.qps.length)} of its ${asCount(process.qpCount)} QPs have a lane`,
    children?.length && `${row.open ? "fold" : "unfold"} ${process ? plural(children.length, "lane") : "it"} with a click or Enter`];
}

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
  $("coverage").textContent = joined([
    data.omitted.qps && `The ${asCount(qps.length)} QPs most worth a look have a lane.`,
    data.omitted.items && `${asCount(data.items.length)} of ${asCount(data.items.length + data.omitted.items)} requests and ` +
      "calls are kept singly; --from, --to or --qp gives others.",
    sum(report.calls.map(call => call.count)) > items.filter(item => item.kind === CALL).length &&
      "A gap between control calls need not be a pause.",
    data.windows?.length && "Shading shows how busy a QP was: zoom in, or double-click the strip under the axis, for single requests."]);
}
