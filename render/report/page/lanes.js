// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Draws the items of the rows that are in sight, and finds the one under the pointer.

const LEAST_WINDOW_PIXELS = 60, LEAST_SLOW_PIXELS = 3;

const pixelsOf = (begin, end) => xOf(end) - xOf(begin);
const isWindowOpen = ([begin, end]) => pixelsOf(begin, end) >= LEAST_WINDOW_PIXELS || end - begin < NARROWEST_NS;

// Whatever their windows, an outlier always shows, and another of the slowest sends as soon as its own length does.
const isShown = item => item.end >= view.begin && item.begin <= view.end && (!item.window || isWindowOpen(item.window) ||
  isOutlier(item) || (item.place > 0 && pixelsOf(item.begin, item.end) >= LEAST_SLOW_PIXELS));

// [x, y, width, height] within its lane.
function itemBox(item) {
  const { lane, kind } = item, x = Math.max(xOf(item.begin), view.gutter), width = Math.min(xOf(item.end), view.width) - x;
  const least = item.ink === "error" || kind === MARK || isOutlier(item) ? 4 : kind === CALL ? 3 : 1.5;
  if (isTick(item)) return [x - least / 2, kind === UNSIGNALLED ? lane.postsAt : lane.ticksAt, least, TICK_HEIGHT];
  return [x, 3 + item.level * lane.step, Math.max(width > 4 ? width - 1 : width, least), lane.step - 1];
}

function drawItem(pen, item, [x, y, width, height], alpha) {
  box(pen, item.ink, x, y, width, height, alpha);
  if (width < 36 || height < 10) return;
  const text = [itemTitle(item), item.name].find(words => words.length * LETTER_WIDTH * 1.1 + 10 < width);
  if (text) write(pen, text, x + 4, y + height / 2 + 0.5, width - 8, alpha < 1 ? "text" : inkOn[item.ink]);
}

function drawOutlier(pen, item, [x, y, width, height]) {
  box(pen, "text", x - 1, y - 1, width + 2, height + 2);
  box(pen, "notice", x, y, width, height);
  if (width > 44 && height > 10) write(pen, asTime(item.duration), x + 4, y + height / 2 + 0.5, width - 6, inkOn.notice);
}

// Beside a pinned item the others are pale. Outliers and failures come last, so that nothing hides them.
function drawItems(pen, lane, top) {
  const drawn = new Map(), outliers = [], failures = [];
  const marks = state.pin?.marks.filter(mark => mark.lane === lane) ?? [], alpha = marks.length ? 0.4 : 1;
  for (const item of lane.items) {
    if (!isShown(item) || marks.some(mark => mark.item === item)) continue;
    const [x, y, width, height] = itemBox(item), last = drawn.get(y);
    if (isOutlier(item)) outliers.push([item, [x, top + y, width, height]]);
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
    if (hasShading(row)) drawShading(pen, row, top);
    drawItems(pen, lane, top);
    if (hasShading(row)) drawFoldedItems(pen, row, top);
  });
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
  return foldedItemAt(row, x) ?? found.find(item => item.ink === "error") ?? found.find(item => item.place) ?? found.at(-1);
}
