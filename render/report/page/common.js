// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// The data, number formats and DOM helpers. Text from a trace enters the page only as text nodes.

const $ = id => document.getElementById(id);

// Control characters and direction overrides are spelt out, as in the text report.
function visible(value) {
  if (typeof value === "string")
    return value.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu,
      c => [...new TextEncoder().encode(c)].map(b => "\\x" + b.toString(16).padStart(2, "0")).join(""));
  if (value && typeof value === "object")
    for (const key of Object.keys(value)) value[key] = visible(value[key]);
  return value;
}

const data = JSON.parse($("data").textContent);
const report = visible(data.report);
const names = visible(data.names);
const processById = new Map(report.processes.map(p => [p.process_id, p]));
const qpById = new Map(report.qps.map(q => [q.qp_id, q]));

function scaled(value, step, units) {
  if (value == null) return "\u2013";
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
  return (Math.abs(value) < 999.5 ? +value.toPrecision(3) : Math.round(value)) + units[unit];
}
const asTime = ns => scaled(ns, 1000, [" ns", " \u00b5s", " ms", " s"]);
const asBytes = n => scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
const asShort = n => scaled(n, 1000, ["", " k", " M", " G", " T"]);
const asCount = n => n == null ? "\u2013" : n.toLocaleString("en-US");
const asInstant = ns => ns == null ? "\u2013" : (ns / 1e9).toFixed(6) + " s";
const plural = (n, one, many = one + "s") => `${asCount(n)} ${n === 1 ? one : many}`;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const largest = values => values.reduce((a, b) => b > a ? b : a, 0);
const shorten = (text, length) => text.length > length ? text.slice(0, length - 1) + "\u2026" : text;

const processLabel = p => `${p.host} pid ${p.pid}` + (p.rank == null ? "" : ` rank ${p.rank}`);
const qpLabel = q => `${q.host} pid ${q.pid} QP ${q.qp_num}`;
const findingPlace = f => [f.pid == null ? f.host : processLabel(f), f.device,
  f.qp_num != null && `QP ${f.qp_num}`].filter(Boolean).join(" ");

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(child => child != null && child !== false));
  return node;
}
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function showTip(event, lines) {
  const tip = $("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...lines.filter(Boolean).map(line => html("div", {}, line)));
  tip.style.left = tip.style.top = 0;
  tip.style.left = clamp(event.clientX + 14, 0, innerWidth - tip.offsetWidth - 20) + "px";
  tip.style.top = clamp(event.clientY + 16, 0, innerHeight - tip.offsetHeight - 4) + "px";
}
const withTip = lines => ({ onmousemove: e => showTip(e, lines()), onmouseleave: e => showTip(e) });

// The style sheet's colours, for canvases.
const colour = {};
function readColours() {
  const style = getComputedStyle(document.documentElement);
  for (const name of ["card", "band", "line", "text", "faint", "send", "write", "read", "recv",
    "other", "call", "stage", "error", "warning", "info"])
    colour[name] = style.getPropertyValue("--" + name).trim();
}

// One of a queue's counts, marked if it comes from sampling.
const asCountOf = (queue, count) =>
  count == null || !queue.sampled ? asCount(count) : `${queue.exact ? "" : "~"}${asCount(count)}*`;
