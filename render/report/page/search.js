// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// What is typed into a filter box. "rank 5", "pid 71" and "QP 17" match that number exactly, and take
// lists and ranges such as "rank 0-3,9". So does a host's whole name. Other words match parts of the text.

const NUMBER = "(?:0x[0-9a-f]+|\\d+)", RANGE = `${NUMBER}(?:[-\u2013]${NUMBER})?`;
const NUMBERED = new RegExp(`\\b(rank|pid|qp)s?[\\s=:]*(${RANGE}(?:,\\s*${RANGE})*)[-,]?`, "g");
const hostNames = new Set(allProcesses.map(p => p.host.toLowerCase()));

// Returns a test of { text, process, qp }, where `qp` is a number. Both of the last two may be missing.
function parseQuery(typed) {
  const ranges = { rank: [], pid: [], qp: [] };
  const words = typed.toLowerCase().replace(NUMBERED, (_, key, list) => {
    ranges[key].push(...list.split(",").map(range => range.split(/[-\u2013]/).map(Number)));
    return " ";
  }).split(/\s+/).filter(Boolean);
  const hosts = words.filter(word => hostNames.has(word));
  const allows = (key, value) => !ranges[key].length ||
    (value != null && ranges[key].some(([low, high = low]) => value >= low && value <= high));
  return ({ text, process, qp }) => allows("rank", process?.rank) && allows("pid", process?.pid) && allows("qp", qp) &&
    words.every(word => process && hostNames.has(word) ? hosts.includes(process.host.toLowerCase()) :
      text.toLowerCase().includes(word));
}
