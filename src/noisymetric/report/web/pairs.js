// The control for a pair. Same and Different keep their keys and places, whatever the mark is.

// The part of `word` that differs from the most alike of `others`, or all of it if none is alike.
function differing(word, others) {
  const own = word.toLowerCase();
  let best = [0, 0];
  for (const other of own.length === word.length ? others : []) {
    const most = Math.min(own.length, other.length);
    let [head, tail] = [0, 0];
    while (head < most && own[head] === other[head]) head++;
    while (head + tail < most && own.at(-1 - tail) === other.at(-1 - tail)) tail++;
    const alike = 2 * (head + tail) > Math.max(own.length, other.length);
    if (alike && head + tail < own.length && head + tail > best[0] + best[1]) best = [head, tail];
  }
  const end = word.length - best[1];
  return [word.slice(0, best[0]), element("mark", {}, word.slice(best[0], end)), word.slice(end)];
}

// Without case and punctuation, except for the marks that belong to a number.
const squeezed = (text) => text.toLowerCase().replace(/((?<=\d)[.,]|(?<!\S)[-−])(?=\d)|[^\p{L}\p{M}\p{N}]/gu, "$1");
const WORD = /((?:(?<!\S)[-−](?=\d))?[\p{L}\p{M}\p{N}]+(?:(?:[-./]|(?<=\d),(?=\d))[\p{L}\p{M}\p{N}]+)*)/u;
const COMPARED = 2000;

// `text`, with what `other` lacks marked. Beside an empty field, nothing is.
function marked(text, other) {
  const words = other.slice(0, COMPARED).toLowerCase().split(WORD).filter((_, at) => at % 2);
  if (!words.length || squeezed(text) === squeezed(other)) return [text];
  const known = new Set(words.flatMap((word) => [word, ...word.split(/(?<=.)[-/]/)]).map(squeezed));
  const isKnown = (word) => known.has(squeezed(word));
  const part = (piece, at) => (at % 2 && !isKnown(piece) ? differing(piece, words) : piece);
  return [...text.slice(0, COMPARED).split(WORD).flatMap(part), text.slice(COMPARED)];
}

const control = {
  ...namedValues,
  parts(item, decide) {
    const choice = (key, text, value) => action(key, text, () => decide(value), value === item.given ? "keep" : "change");
    const choices = [choice("1", "Same", "same"), choice("2", "Different", "different")];
    for (const button of choices) button.classList.add("answer");
    return { choices, suggestion: [suggests(item), chip("suggested", item.suggested)] };
  },
  linedUp(item, known) {
    if (!data.shown.length || !item.ends.every((row) => row in known.whole)) return undefined;
    const [left, right] = item.ends.map((row) => known.whole[row]);
    const cell = (name, text, other) => element("td", { dir: "auto" }, box("", ...(item.equal?.includes(name) ? [text] : marked(text, other))));
    const line = (name, at) =>
      element("tr", {}, element("th", { dir: "auto", scope: "row" }, name), cell(name, left[at], right[at]), cell(name, right[at], left[at]));
    const lines = data.fields.flatMap((name, at) => (data.shown.includes(name) ? [line(name, at)] : []));
    const heads = item.ends.map((row) => element("th", { dir: "auto", scope: "col" }, rowName(known, row)));
    return element("table", { className: "lined" }, element("tr", {}, element("td", {}), ...heads), ...lines);
  },
};
