// The report's list of suspects.

const PAGE_SIZE = 25;
const { items } = data;
const view = { page: 0, shown: [], undone: [] };
let unsaved = false;

const blank = ({ names, row, given, suggested }) => ({ names, row, given, suggested });
for (const item of items) item.key = keyOf(blank(item));
const isAdded = (name) => name && !classes.includes(name);
const addedClasses = () => [...decisions.values()].map((one) => one.corrected).filter(isAdded);

function focusCard(at) {
  const target = byId("list").children[at];
  target?.focus({ preventScroll: true });
  target?.scrollIntoView({ block: "nearest" });
}

function advance(item) {
  const at = view.shown.indexOf(item);
  if (at + 1 < view.shown.length) focusCard(at + 1);
  else if (byId("next").disabled) focusCard(at);
  else turn(1);
}

function record(item, made) {
  store(made);
  unsaved = true;
  const at = view.shown.indexOf(item);
  byId("list").children[at]?.replaceWith(listCard(item));
  showStatus();
}

function decide(item, corrected) {
  const action = corrected === null ? "remove" : corrected === item.given ? "keep" : "change";
  view.undone.push([item, decisions.get(item.key) ?? blank(item)]);
  record(item, { ...blank(item), action, corrected: corrected ?? "" });
  advance(item);
}

// It takes back the item's own decision or, if it has none, the last one.
function undo(own) {
  const last = view.undone.findLastIndex(([item]) => item === own || !decisions.has(own.key));
  const [item, before] = last < 0 ? [own, blank(own)] : view.undone.splice(last, 1)[0];
  if (!decisions.has(item.key)) return;
  record(item, before);
  if (!view.shown.includes(item)) show(Math.floor(selected().indexOf(item) / PAGE_SIZE));
  focusCard(Math.max(view.shown.indexOf(item), 0));
}

function listCard(item) {
  const decision = decisions.get(item.key);
  const made = card(item, data, [
    ...choices(item, (corrected) => decide(item, corrected), addedClasses),
    action("s", "Skip", () => advance(item)),
    action("u", "Undo", () => undo(item)),
  ]);
  if (decision) {
    made.classList.add("decided", decision.action);
    made.firstChild.append(element("bdi", { className: "outcome" }, outcome(decision)));
  }
  return made;
}

const natural = new Intl.Collator("en", { numeric: true }).compare;
const ORDERS = {
  chance: (a, b) => b.p - a.p,
  row: (a, b) => a.row - b.row,
  given: (a, b) => natural(a.given, b.given),
  suggested: (a, b) => natural(a.suggested, b.suggested),
};

function selected() {
  const wanted = folded(byId("filter").value);
  const words = (item) => [
    item.given,
    item.suggested,
    ...rowsOf(item).flatMap((row) => [data.ids[row], data.rows[row] ?? ""]),
  ];
  const inClass = (item, field) => ["", item[field]].includes(byId(field).value);
  const found = items.filter(
    (item) =>
      inClass(item, "given") &&
      inClass(item, "suggested") &&
      !(byId("undecided").checked && decisions.has(item.key)) &&
      (!wanted || words(item).some((word) => folded(word).includes(wanted))),
  );
  return found.sort(ORDERS[byId("order").value]);
}

function show(page = 0) {
  const found = selected();
  view.page = Math.max(0, Math.min(page, Math.ceil(found.length / PAGE_SIZE) - 1));
  const start = view.page * PAGE_SIZE;
  view.shown = found.slice(start, start + PAGE_SIZE);
  const end = start + view.shown.length;
  byId("list").replaceChildren(...view.shown.map(listCard));
  byId("position").textContent = found.length
    ? `${start + 1} to ${end} of ${grouped(found.length)}`
    : "No listed suspect matches";
  byId("previous").disabled = !start;
  byId("next").disabled = end === found.length;
}

function turn(step) {
  // Under "Undecided only", the cases decided on this page leave and the next ones move up.
  const shrunk = byId("undecided").checked && byId("list").querySelector(".decided");
  show(view.page + (shrunk && step > 0 ? 0 : step));
  focusCard(0);
}

function showStatus() {
  byId("download").disabled = !decisions.size;
  byId("download").textContent = `Download ${counted(decisions.size, "decision")}`;
  byId("unstored").hidden = !storageFailed;
}

function refresh() {
  const stale = loadDecisions();
  const focused = [...byId("list").children].indexOf(document.activeElement.closest(".card"));
  byId("stale").hidden = !stale;
  byId("stale").textContent = `Set aside, because the row or its label has changed since: ${counted(stale, "earlier decision")}.`;
  show(view.page);
  showStatus();
  byId("list").children[focused]?.focus({ preventScroll: true });
}

function download() {
  const href = URL.createObjectURL(new Blob([toCsv()], { type: "text/csv" }));
  element("a", { href, download: "decisions.csv" }).click();
  unsaved = false;
}

async function importFile(file) {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
    const records = fromCsv(text);
    const fitting = records.filter((one) => one.action && keyOf(one) !== null);
    fitting.forEach(store);
    const others = records.length - fitting.length;
    byId("imported").textContent =
      `Imported ${counted(fitting.length, "decision")}.` +
      (others ? ` Left out ${grouped(others)} whose row, label or decision does not fit.` : "");
  } catch (error) {
    const reason = error instanceof TypeError ? "it is not UTF-8 text" : error.message;
    byId("imported").textContent = `Nothing was imported from ${file.name}: ${reason}.`;
  }
  byId("file").value = "";
  refresh();
}

for (const field of ["given", "suggested"]) {
  const used = [...new Set(items.map((item) => item[field]))];
  used.sort(natural);
  byId(field).append(...used.map((name) => new Option(name, name)));
}
for (const link of document.querySelectorAll("#confusions a")) {
  link.onclick = () => {
    for (const field of ["given", "suggested"]) byId(field).value = link.dataset[field];
    byId("filter").value = "";
    show();
  };
}
for (const id of ["filter", "given", "suggested", "order", "undecided"]) byId(id).oninput = () => show();
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("download").onclick = download;
byId("import").onclick = () => byId("file").click();
byId("file").onchange = () => importFile(byId("file").files[0]);
listenForKeys(() => document.activeElement.closest(".card"));
byId("start").onclick = () => focusCard(Math.max(view.shown.findIndex((item) => !decisions.has(item.key)), 0));
addEventListener("storage", refresh);
// After Back, a browser fills the controls in again without telling the script.
addEventListener("pageshow", () => setTimeout(refresh));
addEventListener("beforeunload", (event) => unstored.size && unsaved && event.preventDefault());
refresh();
