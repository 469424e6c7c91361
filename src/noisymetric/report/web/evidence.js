// What a card shows of its case: the row, the votes and the neighbours.
// `known` holds the ids, rows and pictures that an item mentions. Its `labelNow` gives a row's label if
// people have decided it, which is empty if they removed the row.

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
