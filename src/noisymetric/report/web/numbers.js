// The control for a number: where it lies against the expected range, and a box to type it in.

// As Python spells it, since values are compared as text.
function spellNumber(number) {
  const [digits, power] = number.toExponential().split("e");
  return power < -4 || power >= 16 ? `${digits}e${power[0]}${power.slice(1).padStart(2, "0")}` : String(number);
}

// A shifted decimal point is hard to see in a long run of digits.
const showNumber = (value) => value.replace(/^-?\d{5,}/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, "\u202f"));

// Its `value`, or the `problem` with it. A comma is never read: 1,200 may be 1200 or 1.2.
function readNumber(typed) {
  const text = typed.trim().replace("−", "-").replace(/^[-+]?\d{1,3}(\s\d{3})+(?!\d)/, (whole) => whole.replace(/\s/g, ""));
  if (text.includes(",")) return { problem: "A comma can be read in two ways. Write 1200 with none, and 12.5 with a point." };
  if (!/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) return { problem: "Type a number, such as 1200 or -12.5, with no unit." };
  return Number.isFinite(+text) ? { value: spellNumber(+text) } : { problem: "That number is too large." };
}

// The range takes the middle third. Beyond it the scale shrinks, so that any number fits.
function ruler({ given, suggested, guess, range }) {
  const [low, , high] = range.map(Number);
  const [from, expected, to] = range.map(showNumber);
  const scaled = low > 0 && high > 3 * low ? (x) => Math.log(Math.max(x, 0)) : Number;
  const [middle, half] = [(scaled(high) + scaled(low)) / 2, (scaled(high) - scaled(low)) / 2];
  const place = (x) => 50 + (96 / Math.PI) * Math.atan(0.6 * ((scaled(x) - middle) / half || 0));
  const at = (x, made, style = {}) => (Object.assign(made.style, { left: `${place(x)}%`, ...style }), made);
  const made = box(
    "ruler",
    box("axis"),
    at(low, box("band"), { width: `${place(high) - place(low)}%` }),
    at(low, small(from), { translate: "-80%" }),
    at(high, small(to), { translate: "-20%" }),
    ...(guess ? [] : [at(suggested, Object.assign(box("dot"), { title: suggested }))]),
    at(given, box("dot given")),
    at(given, box("", `given ${showNumber(given)}`), { translate: `-${place(given)}%` }),
  );
  const told = `Expected about ${expected}. Nine right numbers in ten would lie between ${from} and ${to}.`;
  return [Object.assign(made, { ariaHidden: true }), small(told)];
}

// The button says what was read, before it is saved.
function numberBox(decide) {
  const input = element("input", { placeholder: "The right number", ariaLabel: "The right number", autocomplete: "off", enterKeyHint: "done" });
  const warning = element("p", { className: "warning", role: "alert", hidden: true });
  const save = element("button", { className: "change", disabled: true }, "Save");
  save.onclick = () => {
    const { value, problem = "" } = readNumber(input.value);
    Object.assign(warning, { textContent: problem, hidden: !problem });
    if (!problem) decide(value);
  };
  input.oninput = () => {
    warning.hidden = true;
    save.disabled = !input.value.trim();
    save.replaceChildren(element("kbd", {}, "Enter"), ` Save ${showNumber(readNumber(input.value).value ?? "")}`);
  };
  input.onkeydown = (event) => {
    if (event.key === "Enter" && !event.repeat && !event.isComposing) save.click();
    if (event.key === "Escape") input.closest(".card").focus();
  };
  // What was left in the box is replaced, and does not become part of the number.
  const key = element("kbd", { onclick: () => (input.focus(), input.select()) }, "C");
  key.dataset.key = "c";
  return box("typing", key, input, save, warning);
}

// A digit, a point or a minus starts a number without the key for it.
document.addEventListener("keydown", (event) => {
  if (!isForPage(event) || !/^[-−\d.,]$/.test(event.key)) return;
  page.card()?.querySelector('[data-key="c"]').click();
});

const control = {
  shown: showNumber,
  spelled: (text) => readNumber(text).value,
  namesIn: () => [],
  facets: ({ slip }) => ({ given: [], suggested: [slip || "no known slip"] }),
  compare: (a, b) => a - b,
  parts(item, decide) {
    const { slip, guess = true, sure, range } = item;
    const [given, suggested] = [item.given, item.suggested].map(showNumber);
    const accept = () => decide(item.suggested);
    return {
      keep: `Keep ${given}`,
      suggestion: guess
        ? [small(slip ? `It may be a ${slip}` : item.p >= 0.5 ? "No known slip fits" : "")]
        : [suggests(item), chip("suggested", suggested), small(`slip: ${slip}${"sure" in item ? `, ${percent(sure)} sure` : ""}`)],
      // A guess has a key of its own, so that habit does not write one over a measurement.
      accept: guess ? action("g", `Use the guess ${suggested}`, accept) : action("a", `Accept ${suggested}`, accept, "change"),
      other: [],
      panel: [...(range ? ruler(item) : []), numberBox(decide)],
    };
  },
};
