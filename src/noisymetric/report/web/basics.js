// What every script uses. Users' text enters a page only as text nodes and attribute values.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { classes } = data;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const box = (className, ...children) => element("div", { className }, ...children);
const small = (text) => element("small", {}, text);
const chip = (kind, text) => element("bdi", { className: `chip ${kind}` }, text);
const grouped = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${grouped(n)} ${noun}${n === 1 ? "" : "s"}`;
const percent = (p) => (p >= 0.995 ? ">99%" : p < 0.005 ? "<1%" : `${Math.round(100 * p)}%`);
const spaced = (text) => text.normalize().split(/\s+/).filter(Boolean).join(" ");
const folded = (text) => spaced(text).toLowerCase();
const natural = new Intl.Collator("en", { numeric: true }).compare;
const rowsOf = (item) => item.ends ?? [item.at];
const called = (id) => (data.idHeading === "row" ? "row " : "") + id;
// Of a case, or of a decision on it.
const nameOf = ({ names, row }) => (names.length ? names : [row]).map(called).join(" and ");

function say(id, text) {
  byId(id).hidden = !text;
  byId(id).textContent = text || "";
}

// WebKit leaves the focus inside a closed dialog, unless something else had it before.
function closeDialog(dialog) {
  dialog.close();
  if (dialog.contains(document.activeElement)) document.activeElement.blur();
}
for (const dialog of document.querySelectorAll("dialog")) dialog.oncancel = () => closeDialog(dialog);
byId("zoom").onclick = () => closeDialog(byId("zoom"));
