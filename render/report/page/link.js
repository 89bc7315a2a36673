// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Keeps the state, the view and the scrolling in the address's fragment, so that a reload, the Back
// button or a link that was sent gives the same page. A fragment may come from anyone: each value is
// looked up or held within its limits, and one that makes no sense is passed over.

// Tells this report from one of another trace, or made with another filter, whose numbers mean other things.
const REPORT_ID = [...`${report.start} ${report.events} ${report.filter} ${data.items.length} ${findings.length}`]
  .reduce((hash, letter) => (Math.imul(hash, 31) + letter.codePointAt(0)) >>> 0, 7).toString(36);
const LONGEST_QUERY = 200;

const landmarks = () => [...document.querySelectorAll("#tiles, #overview, #timeline, #job, #distributions, #tables section")]
  .filter(node => !node.hidden);

function scrollPlace() {
  const node = landmarks().findLast(landmark => landmark.getBoundingClientRect().top < innerHeight / 4);
  return scrollY > 0 && node && `${node.id},${Math.round(node.getBoundingClientRect().top)}`;
}

function makeFragment() {
  const { pair, pin, metric, block, directWaits, laneQuery, foldAll, folds, cursor } = state;
  const keysThatAre = open => [...folds].filter(([, value]) => value === open).map(([key]) => key).join();
  const values = { report: REPORT_ID, t: [view.begin, view.end].map(Math.round).join(), pair: pair?.map(p => p.id).join(),
    pin: pin?.key, map: metric, block: block.depth && [block.row, block.column, block.depth].join(), direct: +directWaits,
    lanes: laneQuery, folded: +foldAll, open: keysThatAre(true), shut: keysThatAre(false), lane: cursor,
    y: Math.round($("scroller").scrollTop), at: scrollPlace() };
  for (const { id } of tables) Object.assign(values, { ["sort-" + id]: state.sorts.get(id), ["find-" + id]: state.queries.get(id) });
  return "#" + new URLSearchParams(Object.entries(values).filter(([, value]) => value)).toString().replaceAll("%2C", ",");
}

// Browsers refuse more than about three changes of the address a second, taken over half a minute.
const WRITE_INTERVAL_MS = 400, WRITE_BURST = 20, SCROLL_PAUSE_MS = 150;
const address = { restoring: true, waiting: false, busyUntil: 0, written: null, push: false, timer: 0 };

function writeLink() {
  const fragment = makeFragment(), { push } = address;
  address.waiting = address.push = false;
  if (fragment === address.written) return;
  address.written = fragment;
  address.busyUntil = Math.max(address.busyUntil, performance.now()) + WRITE_INTERVAL_MS;
  history[push ? "pushState" : "replaceState"](null, "", fragment);
}

// Writes once the present step is done, or `least` ms after the last of a stream of them.
function saveLink(least = 0) {
  if (address.restoring) return;
  const delay = Math.max(least, address.busyUntil - performance.now() - WRITE_BURST * WRITE_INTERVAL_MS);
  address.waiting = true;
  clearTimeout(address.timer);
  if (delay > 0) address.timer = setTimeout(() => address.waiting && writeLink(), delay);
  else queueMicrotask(() => address.waiting && writeLink());
}

// Called before a step that the Back button is to undo.
function newHistoryEntry() {
  if (address.push) return;
  writeLink();
  address.push = true;
  saveLink();
}

function readState(values) {
  const text = key => (values.get(key) ?? "").slice(0, LONGEST_QUERY), list = key => values.get(key)?.split(",") ?? [];
  const numbers = (key, count) => list(key).length === count && list(key).every(n => /^-?\d{1,18}$/.test(n)) && list(key).map(Number);
  const pair = (numbers("pair", 2) || numbers("pair", 1) || []).map(id => processById.get(id));
  const isLaneKey = key => /^[gpqs][\d.]{1,20}$/.test(key);
  const folds = (key, open) => list(key).filter(isLaneKey).map(lane => [lane, open]);
  Object.assign(state, freshState(), { pair: pair.length && pair.every(Boolean) ? pair : null,
    metric: METRICS.find(metric => metric.key === text("map"))?.key, block: blockAt(...numbers("block", 3) || [0, 0, 0]),
    directWaits: values.has("direct"), laneQuery: text("lanes"), foldAll: values.has("folded"),
    folds: new Map([...folds("open", true), ...folds("shut", false)]), cursor: list("lane").find(isLaneKey) });
  for (const { id } of tables) {
    state.sorts.set(id, numbers("sort-" + id, 1)[0]);
    state.queries.set(id, text("find-" + id));
  }
  return { pin: pinOfKey(text("pin")), times: numbers("t", 2), y: numbers("y", 1)[0], at: list("at") };
}

let staleNote = null;
function restoreLink() {
  let values = new URLSearchParams(location.hash.slice(1));
  const stale = values.has("report") && values.get("report") !== REPORT_ID;
  if (stale) values = new URLSearchParams();
  staleNote?.remove();
  staleNote = stale ? addNote("This link was made for another report, so the page opens as usual.") : null;

  Object.assign(address, { restoring: true, waiting: false, push: false });
  const { pin, times, y, at } = readState(values), placed = times && times[0] < times[1];
  setPin(pin);
  if (placed) setView(...times);
  else if (pin) framePin();
  else showTraffic(...moments.map(moment => moment.time));
  showPair();
  drawWaits();
  $("scroller").scrollTop = y ?? 0;
  if (!placed && pin) scrollToPin();
  else if (!placed && openingLane && rowOf(openingLane)) scrollToRows(rowOf(openingLane), rowOf(openingLane), 70);
  const landmark = landmarks().find(node => node.id === at[0]);
  if (landmark) scrollBy(0, landmark.getBoundingClientRect().top - clamp(+at[1] || 0, -landmark.offsetHeight, innerHeight));
  else (values.size === 1 && $([...values.keys()][0]) || document.body).scrollIntoView();
  redraw();
  Object.assign(address, { restoring: false, written: makeFragment() });
}

function listenToLink() {
  history.scrollRestoration = "manual";
  addEventListener("hashchange", restoreLink);
  addEventListener("scroll", () => saveLink(SCROLL_PAUSE_MS));
  // The header's links move within the page and leave the rest of the fragment alone.
  for (const anchor of document.querySelectorAll("nav a")) {
    anchor.onclick = event => {
      const target = $(anchor.hash.slice(1));
      event.preventDefault();
      target.tabIndex = -1;
      target.scrollIntoView();
      target.focus({ preventScroll: true });
    };
  }
}
