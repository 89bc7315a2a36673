// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The names of the rows, which are text beside the canvas, and their tips.

const INDENT = 10;

function rowTitle({ lane: { process, qp, stage }, members }) {
  if (!process) return [rangeLabel(members)];
  if (!members) return qp ? [joined([`QP ${qp.number}`, qp.type, qp.device]), peerLabel(qp)] : [stage];
  if (process.outside) return [shortLabel(process), whyOutside];
  return [shortLabel(process), process.rank == null ? process.name : joined([manyHosts && process.host, `pid ${process.pid}`])];
}

function rowLabel(row) {
  const { lane, members, children, top, height, depth } = row, [title, more] = rowTitle(row);
  const owners = members ?? [lane.qp ?? {}], bytes = sum(owners.map(bytesOf));
  const blame = members && firstBlame(members);
  return html("div", { class: "label" + (row === cursorRow() ? " current" : ""),
    style: `top: ${top}px; height: ${height - 1}px; width: ${view.gutter}px; padding-left: ${4 + depth * INDENT}px` },
  html("div", {}, html("span", { class: "fold" }, !children?.length ? "" : row.open ? "\u25be" : "\u25b8"),
    html(members ? "b" : "span", {}, title),
    blame && html("span", { class: "badge " + blame.severity }, lane.process ? faultLabel(blame) : blame.rule),
    members && !blame && html("span", { class: "faint" }, more), bytes > 0 && html("span", { class: "faint amount" }, asBytes(bytes))),
  !members && more && html("div", { class: "faint" }, html("span", { class: "fold" }), html("span", {}, "\u2192 " + more)));
}

let labelsOf = [];
function drawLabels(inSight) {
  const wanted = [state.cursor, view.gutter, ...inSight];
  if (wanted.length === labelsOf.length && wanted.every((row, i) => row === labelsOf[i])) return;
  labelsOf = wanted;
  $("labels").replaceChildren(...inSight.map(rowLabel));
}

function rowLines(row) {
  const { lane: { process, qp }, members, children } = row;
  const traffic = qp ?? (members?.length === 1 && process);
  return [qp ? qpLabel(qp) : members && process ? joined([fullLabel(process), process.name]) : joined(rowTitle(row), ", "),
    qp?.peer && "peer " + qpLabel(qp.peer),
    traffic?.sent != null && `${asBytes(traffic.sent)} sent, ${asBytes(traffic.received)} received`,
    members && process?.qpCount > process?.qps.length &&
      `${asCount(process.qps.length)} of its ${asCount(process.qpCount)} QPs have a lane`,
    children?.length && `${row.open ? "fold" : "unfold"} ${process ? plural(children.length, "lane") : "it"} with a click or Enter`];
}
