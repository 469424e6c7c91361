// The list of suspects. Users' text enters the page only as text nodes and attribute values.
"use strict";

const PAGE_SIZE = 25;
const byId = (id) => document.getElementById(id);
const { pairs, idHeading, classes, ids, items, pictures, rows: lines } = JSON.parse(
  byId("data").textContent,
);
const showsRows = Object.keys(lines).length > 0;
const storageKey = `noisymetric ${byId("data").dataset.key}`;
const view = { column: null, descending: true, page: 0, confusion: null };
const decisions = {};

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const small = (text) => element("small", {}, text);
const chip = (kind, ...content) => element("span", { className: `chip ${kind}` }, ...content);
const percent = (p) => (p >= 0.995 ? ">99%" : p < 0.005 ? "<1%" : `${Math.round(100 * p)}%`);
const rowsOf = (item) => item.ends ?? [item.at];
const rowName = (row) => (idHeading === "row" ? `row ${ids[row]}` : ids[row]);

// Evidence

function strip(kind, caption, rows) {
  const shown = rows.map((row) =>
    pictures[row]
      ? element("img", { src: pictures[row], alt: rowName(row), title: rowName(row) })
      : element("small", { className: "lost", title: rowName(row) }, "no picture"),
  );
  if (!rows.length) shown.push(element("small", { className: "lost" }, "no other"));
  const parts = [element("div", {}, ...shown), element("figcaption", {}, caption)];
  return element("figure", { className: kind }, ...parts);
}

function pictureEvidence(item) {
  if (!item.like) return [];
  const strips = pairs
    ? [strip("", "this pair", item.ends)]
    : [
        strip("", "this", [item.at]),
        strip("given", `given: ${classes[item.given]}`, item.like[0]),
        strip("suggested", `suggested: ${classes[item.suggested]}`, item.like[1]),
      ];
  return [element("div", { className: "strips" }, ...strips)];
}

const rowLine = (row, className) => element("span", { className, dir: "auto" }, lines[row]);

function ownRows(item) {
  const shown = rowsOf(item).filter((row) => row in lines);
  return shown.map((row) => rowLine(row, "own"));
}

function labelEvidence(item) {
  return item.near.map(([row, label, suspect]) => {
    const kind = label === item.given ? "given" : label === item.suggested ? "suggested" : "";
    const made = chip(suspect ? `${kind} doubted` : kind, classes[label], " ", small(ids[row]));
    made.title = rowName(row) + (suspect ? ", itself suspect" : "");
    return row in lines ? element("div", { className: "near" }, made, rowLine(row, "")) : made;
  });
}

function pairEvidence(item) {
  const [different, same] = item.votes;
  const how = item.given ? "Farther apart" : "Closer";
  const mark = classes[item.given];
  const lines = [`${how} than ${Math.floor(100 * item.beyond)}% of the trusted “${mark}” pairs.`];
  if (different + same > 1) lines.push(` Its marks: ${same} same, ${different} different.`);
  const around = item.ends.map((end, side) => {
    const other = item.ends[1 - side];
    const near = item.around[side].map((row) => chip(row === other ? "suggested" : "", ids[row]));
    return element("div", {}, small(`Nearest to ${ids[end]}: `), ...near);
  });
  return [...lines, ...around];
}

// Decisions

// A browser may refuse storage to a local file; decisions then last until the page is closed.
function withStorage(action) {
  try {
    action(localStorage);
  } catch (error) {
    console.warn("Decisions are not kept between visits.", error);
  }
}

function decisionMenu(item) {
  const choices = {
    "": "Undecided",
    change: `Change to ${classes[item.suggested]}`,
    keep: `Keep ${classes[item.given]}`,
    remove: `Remove the ${pairs ? "pair" : "row"}`,
  };
  const options = Object.entries(choices).map(([value, text]) => new Option(text, value));
  const menu = element("select", { ariaLabel: "Decision" }, ...options);
  menu.value = decisions[item.at] ?? "";
  menu.onchange = () => {
    if (menu.value) decisions[item.at] = menu.value;
    else delete decisions[item.at];
    withStorage((storage) => storage.setItem(storageKey, JSON.stringify(decisions)));
    menu.closest("tr").classList.toggle("decided", Boolean(menu.value));
    showDownload();
  };
  return menu;
}

function csvCell(text) {
  const formula = /^[=+\-@\t\r]./s.test(text) && !Number.isFinite(Number(text));
  return `"${formula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function download() {
  const names = pairs ? ["first", "second"] : [idHeading];
  const table = [[...names, "given", "suggested", "decision", "corrected"]];
  for (const item of items.filter((item) => decisions[item.at])) {
    const [keep, change] = [classes[item.given], classes[item.suggested]];
    const decision = decisions[item.at];
    const corrected = { keep, change, remove: "" }[decision];
    table.push([...rowsOf(item).map((row) => ids[row]), keep, change, decision, corrected]);
  }
  const text = table.map((row) => `${row.map(csvCell).join(",")}\n`).join("");
  const href = URL.createObjectURL(new Blob([`\ufeff${text}`], { type: "text/csv" }));
  element("a", { href, download: "decisions.csv" }).click();
}

function showDownload() {
  const count = Object.keys(decisions).length;
  byId("download").disabled = !count;
  byId("download").textContent = `Download ${count} decision${count === 1 ? "" : "s"}`;
}

// The table

const idColumn = (heading, side) => ({
  heading,
  key: (item) => ids[rowsOf(item)[side]],
  cell: (item) => [
    element("span", {}, ids[rowsOf(item)[side]]),
    ...(item.line ? [small(`line ${item.line}`)] : []),
  ],
});
const classColumn = (heading, field) => ({
  heading,
  key: (item) => classes[item[field]],
  cell: (item) => [chip(field, classes[item[field]])],
});
const chance = {
  heading: "Chance wrong",
  className: "number",
  key: (item) => item.p,
  cell: (item) => [percent(item.p)],
};
const columns = [
  ...(pairs ? [idColumn("First", 0), idColumn("Second", 1)] : [idColumn(idHeading, 0)]),
  classColumn("Given", "given"),
  classColumn("Suggested", "suggested"),
  chance,
  {
    heading: pairs
      ? "Evidence"
      : `${showsRows ? "The row, then its nearest" : "Nearest"} rows and their labels (dashed: also suspect)`,
    className: "evidence",
    cell: (item) => [
      ...ownRows(item),
      ...pictureEvidence(item),
      ...(pairs ? pairEvidence : labelEvidence)(item),
    ],
  },
  { heading: "Decision", cell: (item) => [decisionMenu(item)] },
];

function selected() {
  const wanted = byId("filter").value.trim().toLowerCase();
  const undecidedOnly = byId("undecided").checked;
  const { column, confusion, descending } = view;
  const words = (item) => [
    ...columns.filter((c) => c.key && c !== chance).map((c) => c.key(item)),
    ...rowsOf(item).map((row) => lines[row] ?? ""),
  ];
  const found = items.filter(
    (item) =>
      words(item).some((word) => word.toLowerCase().includes(wanted)) &&
      !(undecidedOnly && decisions[item.at]) &&
      (!confusion || (item.given === confusion[0] && item.suggested === confusion[1])),
  );
  const natural = new Intl.Collator("en", { numeric: true }).compare;
  const compare = column === chance ? (a, b) => a - b : natural;
  return found.sort((a, b) => (descending ? -1 : 1) * compare(column.key(a), column.key(b)));
}

function tableRow(item) {
  const cells = columns.map(({ heading, className = "", cell }) => {
    const made = element("td", { className }, ...cell(item));
    made.dataset.heading = heading;
    return made;
  });
  return element("tr", { className: decisions[item.at] ? "decided" : "" }, ...cells);
}

function show(page = 0) {
  const found = selected();
  view.page = Math.max(0, Math.min(page, Math.ceil(found.length / PAGE_SIZE) - 1));
  const start = view.page * PAGE_SIZE;
  const end = Math.min(start + PAGE_SIZE, found.length);
  byId("list").tBodies[0].replaceChildren(...found.slice(start, end).map(tableRow));
  byId("position").textContent = found.length
    ? `${start + 1} to ${end} of ${found.length.toLocaleString("en")}`
    : "No listed suspect matches";
  byId("previous").disabled = !start;
  byId("next").disabled = end === found.length;
  byId("clear").hidden = !view.confusion;
  byId("clear").textContent = `${view.confusion?.map((label) => classes[label]).join(" → ")} ✕`;
  for (const column of columns) {
    const order = view.descending ? "descending" : "ascending";
    column.header.ariaSort = column === view.column ? order : null;
  }
}

function sortBy(column) {
  view.descending = column === view.column ? !view.descending : column === chance;
  view.column = column;
  show();
}

function turn(step) {
  // Under "Undecided only", the rows decided on this page leave and the next ones move up.
  const shrunk = byId("undecided").checked && byId("list").querySelector(".decided");
  show(view.page + (shrunk && step > 0 ? 0 : step));
  byId("list").scrollIntoView();
}

function showConfusion(confusion) {
  view.confusion = confusion;
  byId("filter").value = "";
  show();
}

for (const column of columns) {
  const button = () => element("button", { onclick: () => sortBy(column) }, column.heading);
  const className = column.className ?? "";
  column.header = element("th", { className }, column.key ? button() : column.heading);
  byId("list").tHead.rows[0].append(column.header);
}
byId("list").classList.toggle("wide", showsRows || Object.keys(pictures).length > 0);
byId("list").style.setProperty("--columns", columns.length - 1);
for (const link of document.querySelectorAll("#confusions a")) {
  link.onclick = () => showConfusion([Number(link.dataset.given), Number(link.dataset.suggested)]);
}
byId("filter").oninput = byId("undecided").onchange = () => show();
byId("clear").onclick = () => showConfusion(null);
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("download").onclick = download;
withStorage((storage) => Object.assign(decisions, JSON.parse(storage.getItem(storageKey))));
showDownload();
sortBy(chance);
