// This tab's steps, to undo and redo, and the list in which any decision can be opened again.

const MAX_STEPS = 1000;
const TAB_KEY = `noisymetric tab ${data.scope}`;
const tab = { id: crypto.getRandomValues(new Uint32Array(2)).join("-"), done: [], undone: [] };

// It is in the session's storage only between two loads, or a duplicated tab would share it.
function takeTab() {
  try {
    Object.assign(tab, JSON.parse(sessionStorage.getItem(TAB_KEY)));
    sessionStorage.removeItem(TAB_KEY);
  } catch (error) {
    console.warn("This tab starts afresh.", error);
  }
}

function leaveTab() {
  try {
    sessionStorage.setItem(TAB_KEY, JSON.stringify({ ...tab, done: tab.done.slice(-MAX_STEPS) }));
  } catch (error) {
    console.warn("This tab's steps will not outlive a reload.", error);
  }
}

const gist = (one) => (one ? { corrected: one.corrected, status: one.status } : null);
const alike = (one, other) => JSON.stringify(gist(one)) === JSON.stringify(gist(other));
const caseOf = ({ at, names, row, given, suggested, content, drawn }) => ({ at, names, row, given, suggested, content, drawn });

function described({ given }, one) {
  if (!one) return "undecided";
  return outcome({ ...one, given, action: actionOf(given, one.corrected) });
}
const actionOf = (given, corrected) => (!corrected ? "remove" : corrected === given ? "keep" : "change");

function showSteps(text) {
  byId("saved").textContent = text;
  byId("undo").disabled = !tab.done.length;
  byId("redo").disabled = !tab.undone.length;
}

async function step(item, wanted, seen, stay = false) {
  const made = { item: caseOf(item), before: gist(seen), after: gist(wanted) };
  if (!(await page.put(made.item, made.after, made.before, stay))) return;
  tab.done.push(made);
  tab.undone = [];
  const earlier = seen && seen.corrected !== wanted?.corrected ? ` It was ${described(item, seen)}.` : "";
  showSteps(alike(wanted, seen) ? `Skipped ${nameOf(item)}.` : `Saved: ${nameOf(item)} ${described(item, wanted)}.${earlier}`);
}

// A step whose case has since been decided elsewhere is dropped.
async function travel(back) {
  const [from, to] = back ? [tab.done, tab.undone] : [tab.undone, tab.done];
  const { item, before, after } = from.at(-1);
  const [wanted, seen] = back ? [before, after] : [after, before];
  const made = await page.put(item, wanted, seen, back);
  if (made === undefined) return;
  const last = from.pop();
  if (made) to.push(last);
  showSteps(made ? `${back ? "Undone" : "Redone"}: ${nameOf(item)} is ${described(item, wanted)}.` : "");
}

// Each entry is a case, with the `text` of its row and the decisions `said` on it.
function showList(title, entries, open) {
  const lines = entries.map((one) => {
    const parts = [element("b", { dir: "auto" }, nameOf(one)), " ", small(one.text ?? ""), ...one.said];
    const onclick = () => {
      closeDialog(byId("lists"));
      open(one);
    };
    return element("li", {}, element("button", { onclick }, ...parts));
  });
  byId("lists-title").textContent = `${title} (${grouped(lines.length)})`;
  byId("entries").replaceChildren(...lines);
  byId("find").value = "";
  byId("lists").showModal();
}

async function showHistory() {
  const said = (one) => [box(`said ${one.action}`, outcome(one))];
  const made = await page.history();
  if (made) showList("Your decisions", made.map((one) => ({ ...one, said: said(one) })), page.open);
}

byId("find").oninput = () => {
  const wanted = folded(byId("find").value);
  for (const line of byId("entries").children) line.hidden = !folded(line.textContent).includes(wanted);
};
byId("find").onkeydown = (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  const found = [...byId("entries").querySelectorAll("li:not([hidden]) button")];
  (found.find((one) => folded(one.firstChild.textContent) === folded(byId("find").value)) ?? found[0])?.click();
};
byId("close").onclick = () => closeDialog(byId("lists"));
byId("tools").prepend(
  Object.assign(action("u", "Undo", () => travel(true)), { id: "undo" }),
  Object.assign(action("y", "Redo", () => travel(false)), { id: "redo" }),
  Object.assign(action("h", "History", showHistory), { id: "history" }),
);
takeTab();
showSteps("");
addEventListener("pageshow", (event) => event.persisted && takeTab());
addEventListener("pagehide", leaveTab);
