// The review page. It shows only what the server has confirmed.

const token = new URLSearchParams(location.search).get("token");
const NOTES = {
  again: "A second look, as a check. The earlier answer is hidden.",
  settle: "Reviewers disagree. Your choice settles this case for good.",
};
let state = null;
let busy = false;
let refreshing = null;

async function ask(path, entries) {
  const body = JSON.stringify({ ...entries, tab: tab.id, worst: byId("worst").checked });
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  const answer = await fetch(`${path}?token=${encodeURIComponent(token)}`, options).catch(() => {
    throw new Error("The server does not answer. Run the command again, and open its new address.");
  });
  if (answer.status === 403) throw new Error("This address is out of date. Open the new one.");
  const reply = await answer.json().catch(() => ({ problem: "The server failed." }));
  if (!answer.ok) throw new Error(reply.problem);
  return reply;
}

function showOutcome({ figures, advice, done, contradictions, failure }, reviewed) {
  const tile = ([name, text]) => box("", element("dt", {}, name), element("dd", {}, text));
  byId("figures").replaceChildren(...Object.entries({ ...figures, Reviewed: grouped(reviewed) }).map(tile));
  say("advice", failure || advice + (done ? " The next command is below." : ""));
  byId("advice").className = done ? "done" : "quiet";
  byId("enough").hidden = !done || !state.case;
  const shown = JSON.stringify(contradictions);
  if (shown === showOutcome.shown) return;
  showOutcome.shown = shown;
  const opener = (at, k) => element("button", { onclick: () => page.open({ at }) }, `Decision ${k + 1}`);
  const warning = ([text, cases]) => box("warning controls", `These contradict each other: ${text}.`, ...cases.map(opener));
  byId("contradictions").replaceChildren(...contradictions.map(warning));
}

function showNoise({ remaining, share, hits, recent, reviewed, found, basis, needed }) {
  byId("remaining").textContent = remaining;
  byId("share").textContent = share;
  byId("hits").textContent = recent ? `${hits} of the last ${recent}` : "–";
  byId("done").textContent = `${grouped(reviewed)} (${grouped(found)} wrong)`;
  byId("basis").textContent = basis;
  say("needed", needed && `About ${counted(needed, "more review")} will give these figures a ceiling.`);
}

function showFigures({ figures }) {
  const { outcome, reviewed, stale, disputed, reviewers } = figures;
  if (outcome) showOutcome(outcome, reviewed);
  else showNoise(figures);
  const accuracies = reviewers.map(([name, accuracy]) => `\u2068${name}\u2069 ${percent(accuracy)}`);
  say("reviewers", reviewers.length && `Estimated accuracy: ${accuracies.join(", ")}.`);
  byId("disputes").hidden = !disputed;
  byId("disputes").lastChild.textContent = counted(disputed, "disagreement");
  document.body.dataset.stale = stale;
  pollIn(stale ? 300 : 3000);
}

// Asking also keeps this tab's claim on its case. Without a case, one may have come free.
function pollIn(delay) {
  clearTimeout(pollIn.timer);
  pollIn.timer = setTimeout(async () => {
    try {
      const reply = await ask("figures");
      if (pollIn.failed) say("problem", "");
      pollIn.failed = false;
      showFigures(reply);
      if (!state.case) await (refreshing = request("next", {}, true));
    } catch (error) {
      if (byId("problem").hidden) say("problem", (pollIn.failed = error.message));
      pollIn(3000);
    }
  }, delay);
}

function showEnd({ skipped, elsewhere, doubted }) {
  const open = skipped || elsewhere || state.figures.disputed;
  byId("verdict").textContent = open ? "No new case is left." : "The review is done: every case is decided.";
  say("skipped", skipped && `Go through the ${counted(skipped, "skipped case")}`);
  say("doubted", doubted && `Look again at ${counted(doubted, "surprising decision")}`);
  say("elsewhere", elsewhere && `Still open in other tabs: ${counted(elsewhere, "case")}. What they leave comes here.`);
  say("unsettled", state.figures.disputed && "Settle the disagreements before you go on.");
}

function showCase() {
  const known = state.case;
  byId("finished").hidden = Boolean(known);
  if (!known) {
    byId("case").replaceChildren();
    return showEnd(state.end);
  }
  const { why, drawn, own, others, status, labels } = state.asked;
  const about = { own, others, status, hidden: why === "again", note: NOTES[why], added: () => state.added };
  byId("case").replaceChildren(card({ ...known.items[0], drawn }, { ...known, labelNow: (row) => labels[row] }, about));
}

function fail(error, lead = "") {
  say("problem", lead + error.message);
  byId("problem").scrollIntoView({ block: "nearest" });
}

// One request at a time: a key that is pressed meanwhile would judge a case not yet seen.
async function request(path, entries, quietly = false) {
  if (!quietly) await refreshing;
  if (busy) return;
  busy = true;
  const pressed = document.activeElement.closest(".card [data-key]")?.dataset.key;
  try {
    state = await ask(path, entries);
    if (!quietly) say("problem", state.problem);
    showCase();
    showFigures(state);
    if (pressed) page.card()?.querySelector(`[data-key="${pressed}"]`)?.focus({ preventScroll: true });
    if (!quietly) scrollTo(0, 0);
    return !state.problem;
  } catch (error) {
    fail(error, path === "put" ? "Not saved. " : "");
  } finally {
    busy = false;
  }
}

const page = {
  card: () => byId("case").firstChild,
  put: ({ at, suggested, drawn }, wanted, seen, stay) => request("put", { at, suggested, drawn, wanted, seen, stay }),
  history: () => ask("history").then((reply) => reply.own, fail),
  open: ({ at }) => request("show", { at, settle: false }),
};

function showDisputes({ disputes }) {
  const entries = disputes.map((said) => ({ ...said[0], said: said.map(whoSaid) }));
  showList("Disagreements", entries, ({ at }) => request("show", { at, settle: true }));
}

const disputes = action("d", "", () => disputes.hidden || ask("history").then(showDisputes, fail));
byId("history").after(Object.assign(disputes, { id: "disputes", hidden: true }));
for (const id of ["skipped", "doubted"]) byId(id).onclick = () => request("resume", { doubted: id === "doubted" });
byId("worst").checked = Boolean(tab.worst);
byId("worst").onchange = () => {
  tab.worst = byId("worst").checked;
  request("next");
};
request("next");
