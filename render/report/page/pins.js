// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Pinning an item or a finding: its marks are framed and labelled on the lanes, and its details stay below them.
// A pin is { key, marks, lines }, with the `item` or, for a finding, the `lanes` to bring to the top.
// A mark is { lane, begin, end, label, ink }, with the `item` that it frames if that was kept.

const LEAST_MARK_WIDTH = 8, LEAST_MARK_HEIGHT = 14, FLAG_HEIGHT = 17, MOST_FLAG_WIDTH = 560, LEAD_UP_ITEMS = 12;

const markOfItem = (item, label) => ({ item, label, lane: item.lane, begin: item.begin, end: item.end, ink: item.ink });

function pinOfItem(item) {
  const [title, ...rest] = itemLines(item), timed = !isTick(item) && item.duration != null;
  const label = joined([itemTitle(item), timed && asTime(item.duration), item.kind === UNSIGNALLED && "unsignalled"], ", ");
  return { key: "item-" + items.indexOf(item), item, marks: [markOfItem(item, label)], lines: [title, joined(rest, " \u00b7 ")] };
}

// What went wrong: the failed request or call, or the wait.
function failureMark(finding, lane) {
  const { time_ns: time, since_ns: since, until_ns: until } = finding, label = `${finding.rule}: ${finding.summary}`;
  const item = [...lane.items, ...lane.process.lane.items].find(i => i.retired === time && (i.status || i.kind === MARK)) ??
    lane.items.find(i => i.kind === SEND && i.begin === since);
  const mark = item ? markOfItem(item, label) : { lane, label, begin: time, end: time, ink: finding.severity };
  return { ...mark, begin: Math.min(mark.begin, since ?? Infinity), end: Math.max(mark.end, until ?? -Infinity) };
}

const CAUSE_NAMES = { post_send: "the post of the send", post_recv: "the post of the receive", process_end: "the process ended",
  process_exit: "the process exited" };

function causeMark({ cause, cause_id: id, lkey, rkey }) {
  const process = processById.get(id), { event, time_ns: time } = cause;
  const item = items.find(i => i.process === process && i.retired === time && (i.name === event || i.kind === MARK || i.status));
  const label = "cause: " + joined([CAUSE_NAMES[event] ?? item?.name ?? event, keysLabel(lkey, rkey)], ", ");
  if (item) return markOfItem(item, label);
  const post = /^post_/.test(event) && items.find(i => i.process === process && isRequest(i) && i.retired - i.duration === time);
  return { lane: (post || process).lane, label, begin: time, end: time, ink: "call" };
}

function pinOfFinding(finding) {
  const lane = laneOf(finding), failure = lane && failureMark(finding, lane), { cause } = finding;
  const apart = cause && (cause.time_ns !== finding.time_ns || finding.cause_id !== finding.process_id);
  const marks = [apart && causeMark(finding), failure].filter(Boolean), culprit = processById.get(finding.culprit_id);
  const ahead = apart && finding.time_ns - cause.time_ns;
  const when = finding.until_ns > finding.time_ns ? `from ${asInstant(finding.since_ns)} to ${asInstant(finding.until_ns)}` :
    `at ${asInstant(finding.time_ns)}`;
  return { key: "finding-" + finding.index, finding, marks,
    lanes: [...new Set([culprit?.lane, ...marks.map(mark => mark.lane), lane, qpById.get(lane?.qp?.peer?.id)?.lane])].filter(Boolean),
    lines: [`${finding.rule}: ${finding.summary}`, joined([placeLabel(finding), when,
      apart && `${marks[0].label}, in ${fullLabel(marks[0].lane.process)}, ${asTime(Math.abs(ahead))} ${ahead < 0 ? "later" : "earlier"}`,
      !apart && culprit && culprit !== lane?.process && `${faultLabel(finding)}: ${fullLabel(culprit)}`], " \u00b7 ")] };
}

function pinOfKey(key) {
  const [, kind, index] = /^(item|finding)-(\d+)$/.exec(key) ?? [];
  if (kind === "item") return items[+index] && pinOfItem(items[+index]);
  return findings[+index]?.time_ns == null ? null : pinOfFinding(findings[+index]);
}

function setPin(pin) {
  const moved = state.pin?.lanes || pin?.lanes;
  state.pin = pin ?? null;
  $("details").hidden = !pin;
  $("previous").hidden = $("next").hidden = !pin?.item;
  $("facts").replaceChildren(...asLines(pin?.lines ?? []));
  if (moved) layOutRows();
  requestRedraw();
}

// Zooms to the pin's marks. An instant comes with what led up to it in its lane, or else with all the traffic.
function framePin() {
  const { marks, finding } = state.pin;
  const begin = Math.min(...marks.map(mark => mark.begin)), end = Math.max(...marks.map(mark => mark.end));
  if (end > begin) return showPadded(begin, end, 0.3);
  if (!marks[0]?.item) return showTraffic(finding.time_ns);
  const earlier = arranged(marks[0].lane).items.filter(item => item.begin < begin).slice(-LEAD_UP_ITEMS);
  const lead = earlier.length ? begin - earlier[0].begin : (whole.end - whole.begin) / 20;
  setView(begin - lead, begin + lead);
}

function scrollToPin() {
  const { marks, lanes = [] } = state.pin;
  const found = [...marks.map(mark => mark.lane), ...lanes].map(rowOf).filter(Boolean).sort((a, b) => a.top - b.top);
  if (found.length) scrollToRows(found[0], found.at(-1), FLAG_HEIGHT + 8);
}

// Brings up the timeline with the pin in sight.
function showPin(pin) {
  newHistoryEntry();
  for (const lane of pin.lanes ?? []) state.folds.delete(lane.process.lane.key);
  state.cursor = pin.marks.at(-1)?.lane.key;
  setPin(pin);
  if (pin.item) revealLane(pin.item.lane);
  framePin();
  goToTimeline("pin");
  $("scroller").scrollTop = 0;
  scrollToPin();
}

// Pins an item where the reader is. The view moves only if it must.
function pinInPlace(item) {
  // The rows of a pinned finding go back to their places, so the item's may have to be found again.
  setPin(pinOfItem(item));
  state.cursor = item.lane.key;
  if (rowOf(item.lane)?.lane !== item.lane) revealLane(item.lane);
  if (item.end < view.begin || item.begin > view.end) pan(item.begin - (view.begin + view.end) / 2);
  scrollToPin();
}

// Pins the next or the previous item of a lane; if none of them is pinned, the first in view.
function stepPin(lane, by) {
  const all = arranged(lane).items, at = all.indexOf(state.pin?.item);
  const item = at < 0 ? all.find(i => i.end >= view.begin) ?? all.at(-1) : all[at + by];
  if (item) pinInPlace(item);
}

// [x, y, width, height] among all the rows, or null if it is out of view.
function markBox(mark) {
  const row = rowOf(mark.lane);
  if (!row || mark.end < view.begin || mark.begin > view.end) return null;
  const [, y, , high] = mark.item && row.lane === mark.lane ? itemBox(mark.item) : [0, 3, 0, LEAST_MARK_HEIGHT];
  const left = Math.max(xOf(mark.begin), view.gutter), wide = Math.min(xOf(mark.end), view.width) - left;
  const width = Math.max(wide, LEAST_MARK_WIDTH), height = Math.max(high, LEAST_MARK_HEIGHT);
  return [clamp(left - (width - wide) / 2, view.gutter + 2, view.width - width - 2),
    Math.max(row.top + y - (height - high) / 2, 2), width, height];
}

// Puts a label beside its frame, within it, or under or over it: wherever it covers no other label or frame.
function placeFlag(flag, [x, y, width, height], taken) {
  const size = flag.offsetWidth, middle = y + (height - FLAG_HEIGHT) / 2, near = clamp(x + 6, view.gutter, view.width - size);
  const fits = ([left, top]) => left >= view.gutter && left + size <= view.width &&
    top >= 0 && top + FLAG_HEIGHT <= $("extent").offsetHeight &&
    !taken.some(([a, b, c, d]) => left < a + c && left + size > a && top < b + d - 4 && top + FLAG_HEIGHT > b + 4);
  const [left, top] = [[x + width + 9, middle], [x - size - 6, middle], width > size + 20 && [near, middle],
    [near, y + height + 3], [near, y - FLAG_HEIGHT - 3]].filter(Boolean).find(fits) ?? [near, middle];
  Object.assign(flag.style, { left: left + "px", top: top + "px" });
  return [left, top, size, FLAG_HEIGHT];
}

// The canvas begins `offset` below the first row.
function drawMarks(pen, offset) {
  const marks = (state.pin?.marks ?? []).map(mark => ({ ...mark, place: markBox(mark) })).filter(mark => mark.place), flags = [];
  $("marks").replaceChildren();
  for (const mark of marks) {
    const [x, y, width, height] = mark.place, flag = html("div", { class: "flag" }, mark.label);
    flag.style.maxWidth = Math.min(MOST_FLAG_WIDTH, view.width - view.gutter) + "px";
    box(pen, mark.ink, x, y - offset, width, height, mark.item || width <= LEAST_MARK_WIDTH ? 1 : 0.3);
    if (mark.item?.ink === "error") drawCross(pen, x + width - Math.min(6, width / 2), y - offset + height / 2);
    $("marks").append(html("div", { class: "mark",
      style: `left: ${x - 2}px; top: ${y - 2}px; width: ${width + 4}px; height: ${height + 4}px` }), flag);
    flags.push(placeFlag(flag, mark.place, [...flags, ...marks.filter(other => other !== mark).map(other => other.place)]));
  }
}
