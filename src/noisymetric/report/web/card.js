// One case, with its evidence and the choices about it. The report and the review page share this.
// Users' text enters a page only as text nodes and attribute values.
//
// Each page defines `page`, with:
//   card()      the card that the keys act on
//   put(item, wanted, seen, stay)
//               makes `wanted` this reviewer's decision, and moves on unless told to stay. It gives
//               true if it did, false if the decision is no longer the one `seen`, and nothing if it
//               may be tried again. Null is no decision; if the two are alike, the case is skipped.
//   history()   this reviewer's decisions, the newest first
//   open(decision)  shows the case of one
//
// A value is always text, in its one spelling. The script that the view names defines `control`, with:
//   shown(value)    it as people read it
//   spelled(text)   the value that an imported text means, or undefined
//   namesIn(value)  the classes or tags in it
//   facets(item)    what the list can be narrowed to, as `given` and `suggested`
//   compare(a, b)   the order of two values
//   parts(item, decide, { start, added })
//                   of a card: the text of `keep`, the `suggestion`, the buttons to `accept` it and for
//                   an `other` value, and any `panel` above those. `start` is the value so far. Fixed
//                   `choices` may take the place of all those buttons.
//   linedUp(item, known)  if it has one: the case's rows as a table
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

// Evidence. `known` holds the ids, rows and pictures that an item mentions. Its `labelNow` gives a
// row's label if people have decided it, which is empty if they removed the row.

const rowName = (known, row) => called(known.ids[row]);
const rowText = (known, row, className = "") =>
  row in known.rows ? [element("span", { className, dir: "auto" }, known.rows[row])] : [];

function picture(known, row) {
  const name = rowName(known, row);
  const lost = element("small", { className: "lost", title: name }, "no picture");
  if (!known.pictures[row]) return lost;
  const image = element("img", { src: known.pictures[row], alt: name });
  const button = element("button", { className: "picture", title: `Enlarge ${name}` }, image);
  image.onerror = () => button.replaceWith(lost);
  button.onclick = () => {
    byId("zoom").replaceChildren(image.cloneNode(), small(`${name}. Click or Esc closes.`));
    byId("zoom").showModal();
  };
  return button;
}

function strip(known, kind, caption, rows) {
  const shown = rows.length ? rows.map((row) => picture(known, row)) : [small("no other")];
  const parts = [box("", ...shown), element("figcaption", { dir: "auto" }, caption)];
  return element("figure", { className: `strip ${kind}` }, ...parts);
}

function content(item, known) {
  const table = control.linedUp?.(item, known);
  const rows = rowsOf(item).map((row) => [
    ...(item.like ? [picture(known, row)] : []),
    ...(table ? [] : rowText(known, row, "own")),
  ]);
  const shown = rows.filter((parts) => parts.length).map((parts) => box("", ...parts));
  return shown.length || table ? [box("content", ...shown, table ?? "")] : [];
}

// Every column in full, with the rows of a pair side by side.
function wholeRows(item, known) {
  if (!("whole" in item)) return [];
  const cut = small("This report has no room for all of it. noisymetric review shows the rest.");
  const cell = (row, at) => element("td", { dir: "auto" }, known.whole[row][at]);
  const line = (name, at) =>
    element("tr", {}, element("th", { dir: "auto" }, name), ...rowsOf(item).map((row) => cell(row, at)));
  const summary = element("summary", {}, element("kbd", {}, "W"), " All columns and whole texts");
  summary.dataset.key = "w";
  const details = element("details", { className: "whole" }, summary);
  summary.addEventListener("click", () => {
    const held = rowsOf(item).every((row) => row in known.whole);
    const table = element("table", {}, ...(held ? data.fields.map(line) : []));
    details.append(table, ...(item.whole ? [] : [cut]));
  }, { once: true });
  details.ontoggle = () => details.open && details.scrollIntoView({ block: "nearest" });
  return [details];
}

const tone = (item, label) => (label === item.given ? "given" : label === item.suggested ? "suggested" : "");

function voters(item) {
  if (!item.voters?.length) return [];
  const groups = item.voters.map(({ label, count, who }) => {
    const names = who.map(([name, accuracy]) => `\u2068${name}\u2069 (${percent(accuracy)})`);
    const more = count > who.length ? ` and ${grouped(count - who.length)} more` : "";
    return box("", chip(tone(item, label), `${label} × ${count}`), names.join(", ") + more);
  });
  return [box("voters", small("The votes, with each annotator’s accuracy"), ...groups)];
}

// The labelled rows that are nearest to a case.
function nearest(item, known) {
  if (!item.near?.length) return [];
  const near = item.near.map(([row, label, suspect]) => {
    const now = known.labelNow(row);
    const doubted = suspect && now === undefined ? " doubted" : "";
    const made = chip(tone(item, now ?? label) + doubted, now === "" ? "removed" : control.shown(now ?? label));
    const note = now === undefined ? "" : now === label ? " (checked)" : ` (was ${control.shown(label)})`;
    return box("near", made, small(rowName(known, row) + note), " ", ...rowText(known, row));
  });
  const strips = (item.like ?? []).flatMap((rows, side) => {
    if (item.like.length === 1) return rows.map((row) => strip(known, "", rowName(known, row), [row]));
    const kind = ["given", "suggested"][side];
    const still = rows.filter((row) => [undefined, item[kind]].includes(known.labelNow(row)));
    return strip(known, kind, `Others labelled ${item[kind]}`, still);
  });
  const heading = small(`The nearest rows and their ${data.value}s (dashed: also suspect)`);
  return [box("strips", ...strips), heading, box(item.at in known.rows ? "" : "inline", ...near)];
}

// What lies around each of a case's rows.
function sides(item, known) {
  if (!item.around) return [];
  const around = item.ends.map((end, side) => {
    const [caption, rows] = [`Nearest to ${rowName(known, end)}`, item.around[side]];
    const near = rows.map((row) => {
      const kind = row === item.ends[1 - side] ? "suggested" : "";
      return box("near", chip(kind, rowName(known, row)), ...rowText(known, row));
    });
    const listed = box(end in known.rows ? "" : "inline", ...near);
    return box("", item.like ? strip(known, "", caption, rows) : small(caption), listed);
  });
  return [box("sides", ...around)];
}

// WebKit leaves the focus inside a closed dialog, unless something else had it before.
function closeDialog(dialog) {
  dialog.close();
  if (dialog.contains(document.activeElement)) document.activeElement.blur();
}
for (const dialog of document.querySelectorAll("dialog")) dialog.oncancel = () => closeDialog(dialog);
byId("zoom").onclick = () => closeDialog(byId("zoom"));

// The card

function action(key, text, onclick, className = "") {
  const parts = [element("kbd", {}, key.toUpperCase()), " ", element("bdi", {}, text)];
  const button = element("button", { className, onclick, ariaKeyShortcuts: key }, ...parts);
  button.dataset.key = key;
  return button;
}

const suggests = (item) => small(item.p < 0.5 ? "If not, then " : "Suggested ");

function outcome({ action, given, corrected, status }) {
  const said = action === "remove" ? "removed" : data.guessed ? corrected : action === "keep" ? `kept as ${control.shown(given)}` : `changed to ${control.shown(corrected)}`;
  return said + ({ final: ", for good", model: " (a model’s answer)" }[status] ?? "");
}

const whoSaid = (one) =>
  box(`said ${one.action}`, element("bdi", {}, one.reviewer || "Unnamed"), ": ", element("bdi", {}, outcome(one)));

// `own` is this reviewer's decision so far, which `hidden` keeps out of sight; `others` are shown.
// A new decision gets the `status`. `added` gives the names that reviews have added.
function card(item, known, { own, hidden, others, status, note, added }) {
  const { given, suggested } = item;
  const decide = (corrected) => step(item, { corrected, status }, own);
  const shown = own && !hidden;
  const named = new Set(others.map((one) => one.corrected).filter((name) => name && ![given, suggested].includes(name)));
  const { keep, suggestion, accept, other, choices, panel = [] } = control.parts(item, decide, { start: (shown && own.corrected) || given, added });
  const buttons = [
    ...(choices ?? [
      action("k", keep, () => decide(given), "keep"),
      ...(suggested && suggested !== given ? [accept] : []),
      ...[...named].map((name) => element("button", { className: "change", onclick: () => decide(name) }, control.shown(name))),
      ...other,
    ]),
    ...(data.guessed ? [] : [action("r", item.stray ? "Remove, as suggested" : "Remove", () => decide(""), "remove")]),
    action("s", "Skip", () => step(item, own, own)),
    ...(shown ? [action("x", "Take back", () => step(item, null, own, true))] : []),
  ];
  const verdict = box("verdict", box("", small(`${data.givenWord} `), chip("given", control.shown(given))));
  if (data.guessed) {
    const chance = percent(given === "same" ? 1 - item.p : item.p);
    verdict.replaceChildren(box("", small("Chance of a match "), element("b", {}, chance)));
  } else if ("p" in item) {
    verdict.append(
      item.stray
        ? box("", small("Suggested "), element("b", {}, "remove it"), small(": it seems to be of no class"))
        : box("suggestion", ...suggestion),
      box("", small("Chance wrong "), element("b", {}, percent(item.p))),
      ...("offBy" in item && !item.stray ? [box("", small("Steps off, on average "), element("b", {}, item.offBy.toFixed(1)))] : []),
    );
  }
  const heading = element("h3", {}, element("bdi", {}, nameOf(item)), " ", small(item.place ?? ""));
  if (shown) heading.append(element("bdi", { className: "outcome" }, outcome(own)));
  if (note) heading.append(box("note", note));
  verdict.append(...others.map(whoSaid));
  const remark = item.remark && !data.guessed ? [element("p", {}, item.remark)] : [];
  return element(
    "article",
    { className: shown ? `card decided ${own.action}` : "card", tabIndex: -1, ariaLabel: nameOf(item) },
    heading,
    ...content(item, known),
    box("judged", verdict, ...panel),
    box("actions", ...buttons),
    box("evidence", ...wholeRows(item, known), ...voters(item), ...remark, ...nearest(item, known), ...sides(item, known)),
  );
}

// A letter or digit presses the button that shows it, on the page's card or among its tools. A held key
// counts once.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  const typing = event.target.closest("input:not([type=checkbox]), select, dialog[open]");
  if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // On a keyboard without Latin letters, the key in the same place serves.
  const letter = /^[a-z\d]$/i.test(event.key) ? event.key : /^(?:Key|Digit)(.)$/.exec(event.code)?.[1];
  const wanted = `[data-key="${letter?.toLowerCase()}"]`;
  const button = page.card()?.querySelector(wanted) ?? byId("tools").querySelector(wanted);
  if (!button) return;
  event.preventDefault();
  button.click();
});

// The second half of a double click or tap would land on whatever the first has put there. A click
// that a key makes has no `detail`.
const DOUBLE_CLICK_MS = 500;
let lastClick = -Infinity;
document.addEventListener("click", (event) => {
  if (!event.detail) return;
  const second = event.detail === 2 || event.timeStamp - lastClick < DOUBLE_CLICK_MS;
  if (second && event.target.closest(".card .actions, dialog li")) event.stopPropagation();
  else if (event.target.closest("button, a, li")) lastClick = event.timeStamp;
}, true);
