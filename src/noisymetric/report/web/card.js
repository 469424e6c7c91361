// One case, with its evidence and the choices about it. The report and the review page share this.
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

// Whether a key press is neither typing nor one of the browser's shortcuts.
const isForPage = ({ target, ctrlKey, metaKey, altKey }) =>
  !(ctrlKey || metaKey || altKey || target.closest("input:not([type=checkbox]), select, dialog[open]"));

// A letter or digit presses the button that shows it, on the page's card or among its tools. A held key
// counts once.
document.addEventListener("keydown", (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault();
  if (event.repeat || !isForPage(event)) return;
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
