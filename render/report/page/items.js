// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The timeline's items, and the lanes that hold them: one for each process's control calls, each of
// its stages and each QP.

// enum item_kind of analyze/stats/excerpt.h
const [SEND, UNSIGNALLED, RECV, CALL, STAGE, MARK] = [0, 1, 2, 3, 4, 5];
const MOST_LEVELS = 8, MOST_CALL_LEVELS = 2, MOST_STAGE_LANES = 16, TICK_HEIGHT = 8, OUTLIER_FACTOR = 10;
const FLUSHED = "WR_FLUSH_ERR", PENDING = "outstanding";

function inkOf(kind, name, status) {
  if (status && kind !== UNSIGNALLED) return status === FLUSHED ? "notice" : status === PENDING ? "pending" : "error";
  if (kind >= RECV) return { [RECV]: "recv", [CALL]: "call", [STAGE]: "stage", [MARK]: "notice" }[kind];
  return /^SEND/.test(name) ? "send" : /WRITE/.test(name) ? "write" : /READ/.test(name) ? "read" : "other";
}

/*
 * An item is drawn from `begin` to `end`. A receive is an instant, at its completion. So is an
 * unsignalled send, at its post: `retired` is only when a later completion showed it to be done.
 */
function makeItem(kind, process, qp, retired, duration, name, status, length, wrId) {
  const begin = kind === RECV ? retired : retired - (duration ?? 0);
  return { kind, process: processById.get(process), qp: qpById.get(qp), retired, duration, name, status, length, wrId, begin,
    end: kind === UNSIGNALLED ? begin : retired, ink: inkOf(kind, name, status), level: 0, window: null, lane: null, place: 0 };
}
const isRequest = item => item.kind <= RECV;
const isTick = item => item.kind === UNSIGNALLED || item.kind === RECV || item.kind === MARK;

// The requests come in the order in which they were retired.
const items = data.items.map(([kind, process, qp, retired, duration, name, status, length, wrId]) =>
  makeItem(kind, process, qp, retired, duration, names[name], names[status], length, wrId));

// Where only some requests were kept, narrow windows of them would look like bursts of traffic. So each
// request knows its window, and is hidden until that is wide on the screen. Failures have none.
function findWindows(windows) {
  let next = 0;
  for (const item of items.filter(i => isRequest(i) && !i.status)) {
    while (next < windows.length - 1 && windows[next][1] < item.retired) next++;
    item.window = windows[next];
  }
}
if (data.windows) findWindows(data.windows);

// One of the slowest sends whose neighbours were not kept is an item too, in a window of its own.
function addSlowSend({ process_id: process, qp_id: qp, time_ns: time, latency_ns: latency, opcode, length, wr_id: wrId }) {
  const item = makeItem(SEND, process, qp, time + latency, latency, opcode, null, length, wrId.slice(2));
  items.push(Object.assign(item, { window: [item.begin, item.end] }));
  return item;
}

// `place` is 1 for the slowest.
const slowestSends = report.slowest.filter(send => qpById.has(send.qp_id)).map(send => {
  const kept = items.find(i => i.begin === send.time_ns && i.duration === send.latency_ns && i.kind === SEND &&
    i.qp.id === send.qp_id && "0x" + i.wrId === send.wr_id && !i.place);
  return Object.assign(kept ?? addSlowSend(send), { place: report.slowest.indexOf(send) + 1 });
});

// One of the slowest sends that took many times what is usual for its QP, if that is known.
const isOutlier = item => item.place > 0 && item.duration >= OUTLIER_FACTOR * (item.qp.latency_ns.p50 ?? Infinity);

const makeLane = (key, more) => ({ key, items: [], height: 0, ...more });

function stageLane({ process, name }) {
  const { stages } = process.lane, find = stage => stages.find(lane => lane.stage === stage);
  const stage = find(name) || stages.length < MOST_STAGE_LANES ? name : "other stages";
  return find(stage) ?? stages[stages.push(makeLane(`s${process.id}.${stages.length}`, { process, stage })) - 1];
}

for (const process of allProcesses) process.lane = makeLane("p" + process.id, { process, stages: [] });
for (const qp of qps) qp.lane = makeLane("q" + qp.id, { process: qp.process, qp });
for (const item of items) {
  item.lane = item.kind === STAGE ? stageLane(item) : (item.kind !== CALL && item.qp?.lane) || item.process.lane;
  item.lane.items.push(item);
}

// Of a finding or a bottleneck.
const laneOf = subject => (qpById.get(subject.qp_id) ?? processById.get(subject.process_id))?.lane;

// Sorts a lane's items and stacks those that overlap, when it is first needed. If too many do, they share levels.
function arranged(lane) {
  if (lane.height) return lane;
  const ends = [], most = lane === lane.process.lane ? MOST_CALL_LEVELS : MOST_LEVELS;
  for (const item of lane.items.sort((a, b) => a.begin - b.begin).filter(i => !isTick(i))) {
    item.level = ends.findIndex(end => end <= item.begin);
    if (item.level < 0) item.level = ends.length < most ? ends.length : ends.indexOf(Math.min(...ends));
    ends[item.level] = item.end;
  }
  const has = test => lane.items.some(test) ? TICK_HEIGHT + 1 : 0;
  lane.step = ends.length > most / 2 ? 7 : 15;
  lane.postsAt = 3 + ends.length * lane.step;
  lane.ticksAt = lane.postsAt + has(item => item.kind === UNSIGNALLED);
  lane.height = Math.max(lane.ticksAt + has(item => item.kind === RECV || item.kind === MARK) + 4, lane.qp ? 34 : 22);
  return lane;
}

// A window has no lkey.
const keysLabel = (lkey, rkey) => joined([lkey && `lkey 0x${lkey.toString(16)}`, rkey && `rkey 0x${rkey.toString(16)}`], ", ");

// For a call about an MR, `wrId` holds the keys.
function itemKeys({ kind, wrId }) {
  const digits = wrId.padStart(16, "0");
  return kind === CALL && keysLabel(parseInt(digits.slice(0, 8), 16), parseInt(digits.slice(8), 16));
}

const itemTitle = item => joined([item.name, (isRequest(item) ? item.length != null : item.length) && asBytes(item.length)]) +
  (item.status && item.kind !== UNSIGNALLED ? ": " + item.status : "");

function itemTiming({ kind, status, begin, duration }) {
  const at = asInstant(begin), took = duration != null && asTime(duration);
  if (kind === UNSIGNALLED)
    return `posted at ${at}; unsignalled, ${status ? "and no later completion shows whether it was done" : "so it has no latency"}`;
  if (kind === RECV) return joined([`completed at ${at}`, took && `${took} after its post`], ", ");
  if (kind !== SEND) return joined([`at ${at}`, took && `took ${took}`], ", ");
  if (!took) return `ended at ${at}`;
  return `posted at ${at}, ${status === PENDING ? "still outstanding after" : status ? "failed after" : "latency"} ${took}`;
}

function itemLines(item) {
  const usual = item.kind === SEND && !item.status && item.qp.latency_ns.p50;
  const place = item.place === 1 ? "the slowest send" : item.place && `number ${item.place} of the slowest sends`;
  return [joined([itemTitle(item), place], ", "),
    joined([item.qp ? qpLabel(item.qp) : fullLabel(item.process), isRequest(item) && item.qp.peer && "\u2192 " + peerLabel(item.qp)]),
    isRequest(item) ? `wr_id 0x${item.wrId}` : itemKeys(item), itemTiming(item), usual && `this QP's median is ${asTime(usual)}`];
}
