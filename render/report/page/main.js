// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Comes last: all else is defined by now.

readColours();
matchMedia("(prefers-color-scheme: dark)").onchange = () => { readColours(); requestRedraw(); };
drawHeader();
drawTiles();
drawFindings();
drawJob();
drawDistribution($("latencies"), data.latencies, 10, 12, asTime);
drawDistribution($("sizes"), data.sizes, 2, 1, asBytes);
addTables();
drawLegend();
listenToTimeline();
listenToLink();
restoreLink();
