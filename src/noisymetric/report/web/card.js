// One case, with its evidence and the choices about it. The report and the review page share this.
// Users' text enters a page only as text nodes and attribute values.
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
const folded = (text) => text.normalize().toLowerCase().split(/\s+/).filter(Boolean).join(" ");
const rowsOf = (item) => item.ends ?? [item.at];

// Evidence. `known` holds the ids, rows and pictures that an item mentions.

const rowName = (known, row) => (data.idHeading === "row" ? "row " : "") + known.ids[row];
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
  const rows = rowsOf(item).map((row) => [
    ...(item.like ? [picture(known, row)] : []),
    ...rowText(known, row, "own"),
  ]);
  const shown = rows.filter((parts) => parts.length).map((parts) => box("", ...parts));
  return shown.length ? [box("content", ...shown)] : [];
}

const tone = (item, label) => (label === item.given ? "given" : label === item.suggested ? "suggested" : "");

function voters(item) {
  if (!item.voters.length) return [];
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
    const kind = tone(item, label);
    const made = chip(suspect ? `${kind} doubted` : kind, label);
    return box("near", made, small(rowName(known, row)), " ", ...rowText(known, row));
  });
  const strips = (item.like ?? []).map((rows, side) => {
    const kind = ["given", "suggested"][side];
    return strip(known, kind, `Others labelled ${item[kind]}`, rows);
  });
  const heading = small("The nearest rows and their labels (dashed: also suspect)");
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

// Choosing a class

let picking = null;

function showMatches() {
  const typed = byId("typed").value.trim();
  const wanted = folded(typed);
  const rank = (name) => (name === typed ? -1 : folded(name) === wanted ? 0 : folded(name).startsWith(wanted) ? 1 : 2);
  const found = picking.names.filter((name) => folded(name).includes(wanted));
  const choices = found.sort((a, b) => rank(a) - rank(b)).slice(0, 200).map((name) => [name, name]);
  const isNew = typed && !(found.length && rank(found[0]) <= 0);
  if (isNew) choices.push([typed, `Add the new class “${typed}”`]);
  const options = choices.map(([name, text], at) => {
    const onclick = () => {
      byId("picker").close();
      picking.done(name);
    };
    return element("li", { id: `match-${at}`, role: "option", dir: "auto", onclick }, text);
  });
  byId("matches").replaceChildren(...options);
  // A slip of the fingers and Enter must not make a class.
  highlight(found.length ? 0 : -1);
}

function highlight(at) {
  const options = [...byId("matches").children];
  picking.at = at;
  options.forEach((option, place) => (option.ariaSelected = place === at));
  byId("typed").setAttribute("aria-activedescendant", options[at]?.id ?? "");
  options[at]?.scrollIntoView({ block: "nearest" });
}

function pickClass(added, done) {
  picking = { names: [...new Set([...classes, ...added])], done, at: 0 };
  byId("typed").value = "";
  byId("picker").showModal();
  showMatches();
}

byId("typed").oninput = showMatches;
byId("typed").onkeydown = (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const options = byId("matches").children;
  if (event.isComposing || !(step || event.key === "Enter")) return;
  event.preventDefault();
  if (step) highlight(Math.max(0, Math.min(picking.at + step, options.length - 1)));
  else options[picking.at]?.click();
};
byId("cancel").onclick = () => byId("picker").close();
byId("zoom").onclick = () => byId("zoom").close();

// The card

function action(key, text, onclick, className = "") {
  const parts = [element("kbd", {}, key.toUpperCase()), " ", element("bdi", {}, text)];
  const button = element("button", { className, onclick, ariaKeyShortcuts: key }, ...parts);
  button.dataset.key = key;
  return button;
}

// `decide` takes the true class, or null to remove. `added` gives the classes that reviews added.
function choices(item, decide, added) {
  const { given, suggested } = item;
  return [
    action("k", `Keep ${given}`, () => decide(given), "keep"),
    action("a", `Accept ${suggested}`, () => decide(suggested), "change"),
    ...(data.takesNewValues ? [action("c", "Other class…", () => pickClass(added(), decide))] : []),
    action("r", "Remove", () => decide(null), "remove"),
  ];
}

function outcome({ action, given, corrected }) {
  return { keep: `kept as ${given}`, change: `changed to ${corrected}`, remove: "removed" }[action];
}

function card(item, known, buttons) {
  const name = rowsOf(item).map((row) => rowName(known, row)).join(" and ");
  const where = item.place && small(item.place);
  const remark = item.remark ? [element("p", {}, item.remark)] : [];
  const verdict = box(
    "verdict",
    box("", small(`${data.givenWord} `), chip("given", item.given)),
    box("", small(item.p < 0.5 ? "If not, then " : "Suggested "), chip("suggested", item.suggested)),
    box("", small("Chance wrong "), element("b", {}, percent(item.p))),
  );
  return element(
    "article",
    { className: "card", tabIndex: -1, ariaLabel: name },
    element("h3", {}, element("bdi", {}, name), " ", where),
    ...content(item, known),
    verdict,
    box("actions", ...buttons),
    box("evidence", ...voters(item), ...remark, ...nearest(item, known), ...sides(item, known)),
  );
}

// A letter presses the button that shows it, within what `scope` gives. A held key counts once.
function listenForKeys(scope) {
  document.addEventListener("keydown", (event) => {
    const typing = event.target.closest("input:not([type=checkbox]), select, dialog[open]");
    if (typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
    // On a keyboard without Latin letters, the key in the same place serves.
    const letter = /^[a-z]$/i.test(event.key) ? event.key : /^Key(.)$/.exec(event.code)?.[1];
    const button = letter && scope()?.querySelector(`[data-key="${letter.toLowerCase()}"]`);
    if (!button) return;
    event.preventDefault();
    button.click();
  });
}
