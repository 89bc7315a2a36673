// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
// Number formats and DOM helpers. Text from a trace or a link enters the page only as text nodes.

const $ = id => document.getElementById(id);

function scaled(value, step, units) {
  if (value == null) return "\u2013";
  let unit = 0;
  for (; Math.abs(value) >= step - 0.5 && unit < units.length - 1; unit++) value /= step;
  return (Math.abs(value) < 999.5 ? +value.toPrecision(3) : Math.round(value)) + units[unit];
}
const counting = new Intl.NumberFormat("en-US");
const asTime = ns => scaled(ns, 1000, [" ns", " \u00b5s", " ms", " s"]);
const asBytes = n => scaled(n, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]);
const asShort = n => scaled(n, 1000, ["", " k", " M", " G", " T"]);
const asCount = n => n == null ? "\u2013" : counting.format(n);
const asInstant = ns => ns == null ? "\u2013" : (ns / 1e9).toFixed(6) + " s";
const plural = (n, one, many = one + "s") => `${asCount(n)} ${n === 1 ? one : many}`;
const shorten = (text, length) => text.length > length ? text.slice(0, length - 1) + "\u2026" : text;
const joined = (parts, separator = " ") => parts.filter(Boolean).join(separator);
const compareText = new Intl.Collator("en", { numeric: true }).compare;
const CROSS = "\u2715";

// One of a queue's counts, marked if it comes from sampling.
const asCountOf = (queue, count) =>
  count == null || !queue.sampled ? asCount(count) : `${queue.exact ? "" : "~"}${asCount(count)}*`;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const largest = values => values.reduce((a, b) => b > a ? b : a, 0);
const sum = values => values.reduce((a, b) => a + b, 0);
const best = (things, measure) => things.reduce((a, b) => measure(b) > measure(a) ? b : a, things[0]);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node[name] = value;
    else if (value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(2).filter(child => child || child === 0));
  return node;
}
const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const asLines = lines => lines.filter(Boolean).map(line => html("div", {}, line));
const remark = text => html("p", { class: "faint" }, text);

// Replaces a node's children. The focus passes to the new child with the id of the one that had it.
function refill(node, ...children) {
  const focused = node.contains(document.activeElement) && document.activeElement.id;
  node.replaceChildren();
  fill(node, {}, children);
  if (focused) $(focused)?.focus({ preventScroll: true });
}

const isPointing = () => document.body.classList.contains("pointing");
for (const type of ["pointerdown", "keydown"])
  addEventListener(type, () => document.body.classList.toggle("pointing", type === "pointerdown"), true);

// Tells a screen reader what the keyboard has reached.
const speak = lines => $("spoken").replaceChildren(joined(lines, ". "));

function showTip(lines, { clientX, clientY } = {}) {
  const tip = $("tip");
  tip.hidden = !lines;
  if (!lines) return;
  tip.replaceChildren(...asLines(lines));
  tip.style.left = tip.style.top = 0;
  const below = clientY + 16 + tip.offsetHeight < innerHeight;
  tip.style.left = clamp(clientX + 14, 0, innerWidth - tip.offsetWidth - 20) + "px";
  tip.style.top = (below ? clientY + 16 : clientY - tip.offsetHeight - 10) + "px";
}
const hideTip = () => showTip(null);
function showTipBy(node, lines) {
  const { right, bottom } = node.getBoundingClientRect();
  showTip(lines, { clientX: right - 8, clientY: bottom - 8 });
}
const withTip = lines => ({ onmousemove: event => showTip(lines(), event), onmouseleave: hideTip });

// A listener that runs the action for a key, if `actions` has one and the browser's shortcuts do not.
const onKeys = actions => event => {
  if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
  event.preventDefault();
  actions[event.key]();
};

// The attributes that make part of a picture a button.
const asButton = (lines, press) => ({ ...withTip(lines), tabindex: 0, role: "button", "aria-label": joined(lines(), ". "),
  onclick: press, onkeydown: onKeys({ Enter: press, " ": press }) });
