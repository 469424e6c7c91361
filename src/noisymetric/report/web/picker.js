// Choosing a class or a tag by typing. The rules for names are those of naming.py, which also checks them.

let picking = null;

// What two spellings of one class have in common.
function plain(name) {
  if (/^[-+]?\d{1,15}([.,]0*)?$/.test(name)) return String(parseInt(name, 10));
  return data.naming.keepCase ? spaced(name) : folded(name);
}

const spellings = new Map(classes.map((name) => [plain(name), name]));
const knownName = (name) => (classes.includes(name) ? name : (spellings.get(plain(name)) ?? name));

// What the controls for classes and for pairs have in common.
const namedValues = {
  shown: (value) => value,
  spelled: knownName,
  namesIn: (value) => [value],
  facets: ({ given, suggested }) => ({ given: [given], suggested: [suggested] }),
  compare: natural,
};

// Why nothing new can have this name, if none can.
function refusal(name) {
  const { refused, whole } = data.naming;
  const broken = [...refused, ...picking.refused].find(([pattern]) => new RegExp(pattern, "iu").test(name));
  if (broken || !whole) return broken?.[1];
  const [low, high, why] = whole;
  return /^(0|-?[1-9]\d*)$/.test(name) && low <= +name && +name <= high ? undefined : why;
}

function showMatches() {
  const typed = spaced(byId("typed").value);
  const wanted = folded(typed);
  const tests = [
    (name) => name === typed,
    (name) => plain(name) === plain(typed),
    (name) => folded(name).startsWith(wanted),
    (name) => folded(name).includes(wanted),
  ];
  const found = [...new Set(tests.flatMap((test) => picking.names.filter(test)))];
  const choices = found.slice(0, 200).map((name) => [name, name]);
  const isNew = typed && !picking.names.some(tests[1]);
  const refused = isNew && refusal(typed);
  if (isNew && !refused) choices.push([typed, `Add the new ${picking.noun} “${typed}”`]);
  say("refused", !found.length && refused);
  const options = choices.map(([name, text], at) => {
    const onclick = () => {
      closeDialog(byId("picker"));
      picking.done(name);
    };
    return element("li", { id: `match-${at}`, role: "option", dir: "auto", onclick }, text);
  });
  byId("matches").replaceChildren(...options);
  // A slip of the fingers and Enter must not make a class, nor “urgent” choose “non-urgent” unasked.
  highlight(tests.slice(0, 3).some((test) => found.some(test)) ? 0 : -1);
}

function highlight(at) {
  const options = [...byId("matches").children];
  picking.at = at;
  options.forEach((option, place) => (option.ariaSelected = place === at));
  byId("typed").setAttribute("aria-activedescendant", options[at]?.id ?? "");
  options[at]?.scrollIntoView({ block: "nearest" });
}

function pick({ title, noun, refused = [] }, added, done) {
  picking = { names: [...new Set([...classes, ...added])], noun, refused, done, at: 0 };
  byId("picker-title").textContent = title;
  Object.assign(byId("typed"), { value: "", placeholder: `Type to find a ${noun}` });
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
byId("cancel").onclick = () => closeDialog(byId("picker"));
