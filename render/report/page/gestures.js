// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What the mouse and the keys do on the timeline.

const LEAST_DRAG = 4;

// What is under the pointer: its `x`, and the `moment`, `row` or `item` there, or the `plotY`.
function hit(event) {
  const x = event.clientX - $("stage").getBoundingClientRect().left, yIn = id => event.clientY - $(id).getBoundingClientRect().top;
  if (yIn("axis") < AXIS_HEIGHT) return { x, onAxis: true, moment: momentAt(x) };
  if (yIn("extent") < 0) return { x, plotY: yIn("plots") };
  const row = rowAt(yIn("extent"));
  return { x, row, item: row && x >= view.gutter && itemAt(row, x, yIn("extent") - row.top) };
}

function tipOf({ x, moment, plotY, row, item }) {
  if (plotY != null) return plotTip(x, plotY);
  return item ? itemLines(item) : row && x < view.gutter ? rowLines(row) : moment?.tip;
}

function clickOn({ x, moment, row, item }) {
  if (moment?.finding) return showPin(pinOfFinding(moment.finding));
  if (item) return pinInPlace(item);
  if (!row) return;
  state.cursor = row.lane.key;
  if (x < view.gutter && row.children?.length) toggleRow(row);
  requestRedraw();
}

function listenToPointer(stage) {
  let drag = null;
  stage.onpointerdown = event => {
    const { x } = hit(event);
    if (event.button || x > view.width) return;
    drag = { from: x, last: x, moved: false };
    view.selection = event.shiftKey ? [x, x] : null;
    stage.setPointerCapture(event.pointerId);
    hideTip();
  };
  stage.onpointermove = event => {
    const target = hit(event), { x } = target;
    if (!drag) {
      stage.style.cursor = target.item || target.moment?.finding ? "pointer" : "";
      return showTip(tipOf(target), event);
    }
    drag.moved = drag.moved || Math.abs(x - drag.from) >= LEAST_DRAG;
    if (!drag.moved) return;
    if (view.selection) view.selection[1] = x;
    pan(view.selection ? 0 : timeAt(drag.last) - timeAt(x));
    drag.last = x;
  };
  stage.onpointerup = stage.onpointercancel = event => {
    const ended = drag, { selection } = view;
    drag = view.selection = null;
    if (ended?.moved && selection) setView(timeAt(Math.min(...selection)), timeAt(Math.max(...selection)));
    else if (ended && !ended.moved && event.type === "pointerup") clickOn(hit(event));
  };
  stage.onpointerleave = hideTip;
  stage.ondblclick = event => {
    const { x, onAxis } = hit(event);
    if (x < view.gutter) return;
    if (onAxis && data.windows?.length) showNearestWindow(timeAt(x));
    else zoom(1 / 4, timeAt(x));
  };
  stage.addEventListener("wheel", event => {
    const unit = event.deltaMode ? 30 : 1;
    if (event.ctrlKey || event.metaKey) zoom(Math.exp(clamp(event.deltaY * unit, -60, 60) / 120), timeAt(hit(event).x));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) pan(timeAt(event.deltaX * unit) - timeAt(0));
    else return;
    event.preventDefault();
  }, { passive: false });
}

function moveCursor(by) {
  const at = rows.indexOf(cursorRow()), row = rows[at < 0 ? 0 : clamp(at + by, 0, rows.length - 1)];
  if (!row) return;
  state.cursor = row.lane.key;
  $("timeline").scrollIntoView({ block: "nearest" });
  scrollToRows(row);
  if (at + by < 0) $("scroller").scrollTop = 0;
  speak(rowLines(row));
}

function stepAtCursor(by) {
  if (!cursorRow()) moveCursor(0);
  if (cursorRow()?.lane.process) stepPin(cursorRow().lane, by);
}
const openAtCursor = () => cursorRow()?.children?.length ? toggleRow(cursorRow()) : stepAtCursor(0);

function listenToKeys(stage) {
  const zoomBy = factor => () => {
    const [mark, other] = state.pin?.marks ?? [], middle = mark && !other ? (mark.begin + mark.end) / 2 : NaN;
    zoom(factor, middle >= view.begin && middle <= view.end ? middle : undefined);
  };
  const zoomIn = zoomBy(1 / 2), zoomOut = zoomBy(2), slide = part => () => pan((view.end - view.begin) * part);
  const move = by => () => moveCursor(by);
  stage.onkeydown = onKeys({ "+": zoomIn, "=": zoomIn, w: zoomIn, "-": zoomOut, s: zoomOut, 0: showAll,
    ArrowLeft: slide(-0.15), a: slide(-0.15), ArrowRight: slide(0.15), d: slide(0.15),
    ArrowUp: move(-1), ArrowDown: move(1), PageUp: move(-10), PageDown: move(10), Home: move(-Infinity), End: move(Infinity),
    Enter: openAtCursor, " ": openAtCursor, n: () => stepAtCursor(1), p: () => stepAtCursor(-1), Escape: stepBack });
  $("zoom-in").onclick = zoomIn;
  $("zoom-out").onclick = zoomOut;
}

function listenToTimeline() {
  listenToPointer($("stage"));
  listenToKeys($("stage"));
  $("zoom-all").onclick = showAll;
  $("zoom-traffic").onclick = () => showTraffic();
  $("fold-all").onclick = toggleAll;
  $("find-lanes").oninput = () => {
    Object.assign(state, { laneQuery: $("find-lanes").value, foldAll: false, folds: new Map() });
    if (state.pin?.lanes) setPin(null);
    layOutRows();
    if (rows.length) scrollToRows(rows[0], rows.at(-1));
  };
  $("previous").onclick = () => stepPin(state.pin.item.lane, -1);
  $("next").onclick = () => stepPin(state.pin.item.lane, 1);
  $("frame").onclick = () => { framePin(); scrollToPin(); };
  $("unpin").onclick = () => { setPin(null); $("stage").focus({ preventScroll: true }); };
  $("details").onkeydown = onKeys({ Escape: () => { $("stage").focus({ preventScroll: true }); stepBack(); } });
  $("widen").onclick = () => narrowTo();
  $("scroller").onscroll = requestRedraw;
  addEventListener("resize", requestRedraw);
}
