// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What the reader has chosen to see. link.js keeps it in the page's address.

const freshState = () => ({
  pair: null, // the one or two processes to which the page is narrowed
  pin: null, // see pins.js
  metric: null, // what colours the map, if not the usual
  block: { row: 0, column: 0, depth: 0 }, // the part of the map on show
  directWaits: false,
  laneQuery: "",
  foldAll: false,
  folds: new Map(), // by a lane's key, whether the reader has opened it
  cursor: null, // the lane that the keys act on
  sorts: new Map(), // by a table's id: a column from 1, negative for descending
  queries: new Map(), // by a table's id
});
const state = freshState();

const pairHasProcess = process => !state.pair || state.pair.includes(process);
const pairHasQp = ({ process, peer }) => pairHasProcess(process) &&
  (state.pair?.length !== 2 || state.pair.some((one, i) => one === process && state.pair[1 - i] === peer?.process));

function showPair() {
  const label = state.pair?.map(shortLabel).join(" \u2194 ");
  document.body.classList.toggle("narrowed", !!state.pair);
  $("widen").hidden = !state.pair;
  $("widen").textContent = `Only ${shorten(label ?? "", 60)} ${CROSS}`;
  refill($("pair-facts"), state.pair && asLines(pairFacts(state.pair)));
  drawMap();
  refreshTables();
  layOutRows();
}

// Narrows the page to a process, or to two and the QPs between them. With no process, widens it again.
function narrowTo(...pair) {
  const from = document.activeElement;
  newHistoryEntry();
  Object.assign(state, { pair: pair.length ? pair : null, laneQuery: "", foldAll: false, folds: new Map(), cursor: null });
  setPin(null);
  showPair();
  $("scroller").scrollTop = 0;
  if (pair.length) goToTimeline("pair", from);
}

// What had the focus before the timeline was brought up, and whether that was for a "pin", a "pair" or a "view".
let arrival = null;

function goToTimeline(purpose = "view", from = document.activeElement) {
  if (!$("timeline").contains(from)) arrival = { from, purpose };
  hideTip();
  $("timeline").scrollIntoView({ block: "start" });
  $("stage").focus({ preventScroll: true });
}

// Closes the details. If it was not they that brought the reader here, the next step undoes what did.
function stepBack() {
  const { from, purpose } = arrival ?? {}, pinned = state.pin;
  setPin(null);
  if (pinned && purpose !== "pin") return;
  if (state.pair && (purpose === "pair" || !arrival)) narrowTo();
  arrival = null;
  if (from) (from.isConnected ? from : $(from.id))?.focus();
}
