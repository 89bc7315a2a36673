// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The stretch of time on show, which the plots and the lanes share.

const NARROWEST_NS = 200;
// The time that the report covers.
const whole = { begin: data.whole[0], end: Math.max(data.whole[1], data.whole[0] + 1000) };
// Of its `width` in pixels, the `gutter` on the left holds the names of the plots and the lanes.
const view = { begin: 0, end: 1, width: 0, gutter: 0, selection: null, pending: false };

// The view can go further, to a cause or a slow send that lies outside --from and --to, and leaves room for labels.
const limits = (() => {
  const times = [whole.begin, whole.end, ...slowestSends.flatMap(send => [send.begin, send.end]),
    ...findings.flatMap(f => [f.time_ns, f.since_ns, f.until_ns, f.cause?.time_ns])].filter(time => time != null);
  const begin = Math.min(...times), end = Math.max(...times), margin = (end - begin) * 0.02;
  return { begin: begin - margin, end: end + margin };
})();

const xOf = time => view.gutter + (time - view.begin) / (view.end - view.begin) * (view.width - view.gutter);
const timeAt = x => view.begin + (x - view.gutter) / (view.width - view.gutter) * (view.end - view.begin);

function redraw() {
  view.pending = false;
  view.width = Math.max($("scroller").clientWidth, 250);
  view.gutter = Math.round(clamp(view.width / 3, 150, 250));
  $("range").textContent = `${asTime(view.end - view.begin)} from ${asInstant(Math.max(view.begin, 0))}`;
  drawAxis();
  drawPlots();
  drawLanes();
  saveLink();
}

function requestRedraw() {
  if (!view.pending) requestAnimationFrame(() => view.pending && redraw());
  view.pending = true;
}

function setView(begin, end) {
  const span = clamp(end - begin, NARROWEST_NS, limits.end - limits.begin);
  view.begin = clamp((begin + end - span) / 2, limits.begin, limits.end - span);
  view.end = view.begin + span;
  requestRedraw();
}

function zoom(factor, around = (view.begin + view.end) / 2) {
  factor = Math.max(factor, NARROWEST_NS / (view.end - view.begin));
  setView(around - (around - view.begin) * factor, around + (view.end - around) * factor);
}
const pan = ns => setView(view.begin + ns, view.end + ns);
const showAll = () => setView(limits.begin, limits.end);
const showPadded = (begin, end, part) =>
  setView(Math.max(begin - (end - begin) * part, limits.begin), Math.min(end + (end - begin) * part, limits.end));

// A trace without requests has a series too, of its errors alone.
const hasTraffic = ["sends", "delivered", "recvs"].some(key => report.series[key].some(Boolean));

// The time that had traffic, and these other times.
function showTraffic(...times) {
  const { start_ns: start, interval_ns: interval, sends } = report.series;
  if (!hasTraffic) return showAll();
  showPadded(Math.min(start, report.totals.first_ns ?? start, ...times), Math.max(start + interval * sends.length, ...times), 0.03);
}

function showNearestWindow(time) {
  showPadded(...best(data.windows, ([begin, end]) => -Math.max(begin - time, time - end)), 0.1);
}

function showMoment(time) {
  newHistoryEntry();
  setView(time - (whole.end - whole.begin) / 10, time + (whole.end - whole.begin) / 10);
  $("scroller").scrollTop = 0;
  goToTimeline();
}
