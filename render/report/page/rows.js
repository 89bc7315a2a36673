// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Which lanes are on show, and where. They form a tree: groups of processes in a large job, then
// processes, then their stages and QPs. A folded row stands for all that is under it.

// So many lanes fit under the plots in a small window.
const FEW_LANES = 12, FEW_PROCESSES = 4, LEAST_GROUP = 16, GROUP_HEIGHT = 22;

// A job's ranks stay in their order. Other processes come busiest first, and a few of them beside their peers.
const orderedProcesses = processes.some(p => p.rank != null) ? [...processes].sort(byRank) :
  (sorted => sorted.length > MOST_BOXES ? sorted : withPeersTogether(sorted))(
    [...processes].sort((a, b) => byTraffic(a, b) || byRank(a, b)));
for (const process of processes) process.qps.sort((a, b) => byTraffic(a, b) || a.number - b.number);

// The lane on which the page opens: the first finding's, or else the busiest process's if it stands out.
const openingLane = (() => {
  const busiest = best(processes, bytesOf), mean = sum(processes.map(bytesOf)) / processes.length;
  return findings.filter(f => f.severity !== "info").map(laneOf).find(Boolean) ??
    (busiest && bytesOf(busiest) > 0 && (processes.length <= FEW_PROCESSES || bytesOf(busiest) >= 2 * mean) ? busiest.lane : null);
})();

// A row is { lane, top, height, depth, members, children, open }. `members` are the processes that it stands for.
let rows = [];

function laneText({ process, qp, stage }) {
  return joined([processLabel(process), process.name, stage, qp && `${qp.device} QP ${qp.number} ${qp.type}`]);
}

// For each process that the pair and the filter box leave, the lanes that they leave under it.
function selectLanes() {
  const matches = parseQuery(state.laneQuery), selected = new Map();
  const isFound = lane => !state.laneQuery || matches({ text: laneText(lane), process: lane.process, qp: lane.qp?.number });
  for (const process of state.pair ? new Set(state.pair) : orderedProcesses) {
    const children = [...process.lane.stages, ...process.qps.filter(pairHasQp).map(qp => qp.lane)].filter(isFound);
    if (children.length || isFound(process.lane)) selected.set(process, children);
  }
  return selected;
}

function groupsOf(members) {
  const size = Math.max(groupSize(members.length), LEAST_GROUP), groups = [];
  for (let i = 0; i < members.length; i += size) groups.push(members.slice(i, i + size));
  return groups;
}
const groupKey = members => `g${members[0].id}.${members.length}`;

function layOutRows() {
  const selected = selectLanes(), all = [...selected.keys()], narrowed = state.pair || state.laneQuery;
  const few = all.length + sum([...selected.values()].map(children => children.length)) <= FEW_LANES ||
    (narrowed && all.length <= FEW_PROCESSES);
  const isOpen = (key, usually) => state.folds.get(key) ?? (!state.foldAll && usually);
  // The processes of a pinned finding come first, with its lanes showing even if they are folded.
  const involved = state.pin?.lanes ?? [], hoisted = new Set(involved.map(lane => lane.process));
  let top = 0;
  rows = [];

  function add(lane, depth, more) {
    const height = lane.process ? arranged(lane).height : GROUP_HEIGHT;
    rows.push({ lane, top, height, depth, ...more });
    top += height;
  }
  function addProcess(process, depth, always = []) {
    const others = (selected.get(process) ?? []).filter(lane => !always.includes(lane));
    // A finding about a whole process, such as a hang, comes with its QPs.
    const usually = hoisted.has(process) ? involved.length === 1 && !always.length && others.length < FEW_LANES :
      few || (!hoisted.size && process === openingLane?.process);
    const open = isOpen(process.lane.key, usually);
    add(process.lane, depth, { members: [process], children: others, open });
    for (const lane of open ? [...always, ...others] : always) add(lane, depth + 1);
  }
  function addAll(members, depth) {
    if (members.length <= MOST_GROUPS)
      return members.filter(process => depth || !hoisted.has(process)).forEach(process => addProcess(process, depth));
    for (const group of groupsOf(members)) {
      const key = groupKey(group), open = isOpen(key, !hoisted.size && group.includes(openingLane?.process));
      add({ key, items: [] }, depth, { members: group, children: group, open });
      if (open) addAll(group, depth + 1);
    }
  }

  for (const process of hoisted) addProcess(process, 0, involved.filter(lane => lane.process === process && lane !== process.lane));
  addAll(all, 0);
  $("extent").style.height = top + "px";
  $("no-lanes").hidden = rows.length > 0 || !state.laneQuery;
  $("fold-all").textContent = rows.some(isUnfolded) ? "Fold all" : "Unfold";
  $("fold-all").disabled = !rows.some(row => row.children?.length);
  if ($("find-lanes").value !== state.laneQuery) $("find-lanes").value = state.laneQuery;
  redraw();
}

const isUnfolded = row => row.open && row.children.length > 0;
const rowAt = y => rows.find(row => y >= row.top && y < row.top + row.height);
const cursorRow = () => rows.find(row => row.lane.key === state.cursor);
// The lane's own row, or the folded one that stands for it.
const rowOf = lane => rows.find(row => row.lane === lane) ?? rows.find(row => !row.open && row.members?.includes(lane.process));

function toggleRow(row) {
  state.folds.set(row.lane.key, !row.open);
  layOutRows();
}

// Folds everything. If all is folded already, opens the top rows.
function toggleAll() {
  const unfold = !rows.some(isUnfolded);
  state.foldAll = true;
  state.folds = new Map(unfold ? rows.filter(row => row.children).map(row => [row.lane.key, true]) : []);
  layOutRows();
}

// Scrolls the lanes no further than it takes to show these rows, and some room for their labels.
function scrollToRows(first, last = first, room = 0) {
  const scroller = $("scroller"), top = plotsHeight() + first.top - room, bottom = plotsHeight() + last.top + last.height + room;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, bottom - scroller.clientHeight), top);
  requestRedraw();
}

// Unfolds all that is above a lane, and drops whatever filter hides it.
function revealLane(lane) {
  const isSelected = () => lane === lane.process.lane ? selectLanes().has(lane.process) : selectLanes().get(lane.process)?.includes(lane);
  if (!isSelected()) state.laneQuery = "";
  if (!isSelected() && state.pair) {
    state.pair = null;
    showPair();
  }
  let members = [...selectLanes().keys()];
  while (members.length > MOST_GROUPS && (members = groupsOf(members).find(group => group.includes(lane.process)) ?? []).length)
    state.folds.set(groupKey(members), true);
  state.folds.set(lane.process.lane.key, true);
  state.cursor = lane.key;
  layOutRows();
}

function showLane(lane) {
  const { first, last } = lane.qp ?? lane.process;
  newHistoryEntry();
  setPin(null);
  revealLane(lane);
  if (first != null) showPadded(first, Math.max(last, first + 1000), 0.05);
  goToTimeline();
  if (rowOf(lane)) scrollToRows(rowOf(lane), rowOf(lane), 100);
}
