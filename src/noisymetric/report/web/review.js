// The review page. It shows only what the server has confirmed.

const token = new URLSearchParams(location.search).get("token");
let state = null;
let busy = false;
let pressed = null;
// This tab's own steps. Before the first, undoing takes back the newest decision in the file.
const steps = [];

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  const options = body && { method: "POST", headers, body: JSON.stringify(body) };
  const answer = await fetch(`${path}?token=${encodeURIComponent(token)}`, options).catch(() => {
    throw new Error("The server does not answer. Run the command again, and open its new address.");
  });
  if (answer.status === 403) throw new Error("This address is out of date. Open the new one.");
  const reply = await answer.json().catch(() => ({ problem: "The server failed." }));
  if (!answer.ok) throw new Error(reply.problem);
  return reply;
}

function showFigures({ figures }) {
  const { remaining, share, hits, recent, reviewed, found, basis, stale } = figures;
  byId("remaining").textContent = remaining;
  byId("share").textContent = share;
  byId("hits").textContent = recent ? `${hits} of the last ${recent}` : "–";
  byId("done").textContent = `${grouped(reviewed)} (${grouped(found)} wrong)`;
  byId("basis").textContent = basis;
  document.body.dataset.stale = stale;
  clearTimeout(showFigures.timer);
  const again = () => ask("figures").then(showFigures, () => {});
  showFigures.timer = setTimeout(again, stale ? 300 : 3000);
}

function showCase() {
  const item = state.case?.items[0];
  byId("finished").hidden = Boolean(item);
  const send = (corrected) => step("decide", item, { corrected, suggested: item.suggested });
  const buttons = item && [
    ...choices(item, send, () => state.added),
    action("s", "Skip", () => step("skip", item)),
  ];
  byId("case").replaceChildren(...(item ? [card(item, state.case, buttons)] : []));
  byId("more").firstChild.disabled = !steps.length && state.last === null;
}

// One request at a time: a key that is pressed meanwhile would judge a case not yet seen.
async function request(path, body, confirm = () => {}) {
  if (busy) return;
  busy = true;
  pressed = document.activeElement.dataset?.key;
  try {
    state = await ask(path, { ...body, worst: byId("worst").checked });
    byId("problem").hidden = !state.problem;
    byId("problem").textContent = state.problem ?? "";
    byId("saved").textContent = "";
    if (!state.problem) confirm();
    showCase();
    showFigures(state);
    if (pressed) document.querySelector(`[data-key="${pressed}"]`)?.focus({ preventScroll: true });
    scrollTo(0, 0);
    return true;
  } catch (error) {
    byId("problem").hidden = false;
    byId("problem").textContent = (path === "next" ? "" : "Not saved. ") + error.message;
    byId("problem").scrollIntoView({ block: "nearest" });
  } finally {
    busy = false;
  }
}

function step(path, item, more) {
  const name = rowsOf(item).map((row) => rowName(state.case, row)).join(" and ");
  request(path, { at: item.at, ...more }, () => {
    steps.push({ at: item.at, decision: state.saved });
    byId("saved").textContent = state.saved ? `Saved: ${name} ${outcome(state.saved)}.` : `Skipped ${name}.`;
  });
}

function undo() {
  if (busy) return;
  const { at, decision } = steps.at(-1) ?? state.last;
  request("undo", { at, corrected: decision?.corrected ?? null }, () => {
    byId("saved").textContent = `Taken back: this case was ${decision ? outcome(decision) : "skipped"}.`;
  }).then((answered) => answered && steps.pop());
}

byId("more").append(action("u", "Undo", undo));
byId("worst").onchange = () => request("next", {});
listenForKeys(() => document.querySelector("main"));
request("next", {});
