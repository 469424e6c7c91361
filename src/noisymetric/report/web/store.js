// The report's decisions: in the browser's storage, and as a CSV file.
// Each is stored on its own, so that two tabs cannot overwrite each other's. It is filed under the
// source and the row, and not the scores, so that it outlives a new audit.

const PREFIX = `noisymetric ${data.scope} `;
const decisions = new Map();
const unstored = new Map();
let storageFailed = false;

const CRC = Array.from({ length: 256 }, (_, n) => {
  for (let bit = 0; bit < 8; bit++) n = n & 1 ? 0xedb88320 ^ (n >>> 1) : n >>> 1;
  return n;
});
const crc32 = (text) =>
  ~new TextEncoder().encode(text).reduce((c, byte) => CRC[(c ^ byte) & 255] ^ (c >>> 8), -1) >>> 0;
const bytes = Uint8Array.from(atob(data.fingerprints), (c) => c.charCodeAt(0));
const fingerprints = new Set(new Uint32Array(bytes.buffer));

// What tells a row from all others: its names, with its position if they do not suffice.
// It is null if the table has no such row with that label.
function keyOf({ names, row, given }) {
  const [named, placed] = [names, [...names, row]].map((parts) => parts.join("\n"));
  if (!fingerprints.size) return placed;
  const fits = (key) => fingerprints.has(crc32(`${key}\n${given}`));
  return names.length && fits(named) ? named : fits(placed) ? placed : null;
}

try {
  localStorage.setItem("noisymetric", "");
} catch {
  storageFailed = true;
}

function storedEntries() {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    return keys.map((key) => JSON.parse(localStorage.getItem(key)));
  } catch {
    return [];
  }
}

// It returns how many decisions no longer fit the table. Those stay in storage, unused.
function loadDecisions() {
  decisions.clear();
  let stale = 0;
  for (const record of [...storedEntries(), ...unstored.values(), ...data.decided]) {
    const key = keyOf(record);
    if (key === null) stale += Boolean(record.action);
    else if (record.action) decisions.set(key, record);
    else decisions.delete(key);
  }
  return stale;
}

// A record without an action takes a decision back.
function store(record) {
  const key = keyOf(record);
  try {
    localStorage.setItem(PREFIX + key, JSON.stringify(record));
    unstored.delete(key);
  } catch {
    storageFailed = true;
    unstored.set(key, record);
  }
  if (record.action) decisions.set(key, record);
  else decisions.delete(key);
}

// Text that a spreadsheet would run as a formula stands behind an apostrophe.
const isFormula = (text) =>
  /^'*[-=+@\t\r]./s.test(text) && !/^[-+](\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?$/i.test(text);
const csvCell = (text) => `"${isFormula(text) ? "'" : ""}${text.replaceAll('"', '""')}"`;

function toCsv() {
  const lines = [...decisions.values()].map(({ names, action, ...rest }) => {
    const cells = { ...rest, decision: action, source: data.source };
    return data.columns.map((column, at) => String(names[at] ?? cells[column] ?? ""));
  });
  return `\ufeff${[data.columns, ...lines].map((row) => `${row.map(csvCell).join(",")}\n`).join("")}`;
}

function csvRows(text) {
  const first = text.split("\n")[0];
  const separator = [",", ";", "\t"].find((s) => new RegExp(`${s}"?decision`, "i").test(first)) ?? ",";
  const cell = new RegExp(`(?:"([^"]*(?:""[^"]*)*)")?([^${separator}\r\n]*)(${separator}|\r\n?|\n|$)`, "g");
  const rows = [[]];
  for (const [, quoted = "", plain, end] of text.matchAll(cell)) {
    const value = (quoted.replaceAll('""', '"') + plain).trim();
    rows.at(-1).push(value.startsWith("'") && isFormula(value) ? value.slice(1) : value);
    if (end !== separator) rows.push([]);
  }
  return rows.filter((row) => row.some(Boolean));
}

// The decisions in a file, as records. One that cannot be understood has no action.
function fromCsv(text) {
  const [header = [], ...rows] = csvRows(text.replace(/^\ufeff/, ""));
  const place = (name) => header.map(folded).indexOf(folded(name));
  const missing = ["given", "decision", ...(data.headings.length ? data.headings : ["row"])].find(
    (name) => place(name) < 0,
  );
  const spellings = new Map(classes.map((name) => [folded(name), name]));
  const spelled = (label) => (classes.includes(label) ? label : (spellings.get(folded(label)) ?? label));
  if (missing) throw new Error(`it has no column “${missing}”`);
  return rows
    .filter((row) => row[place("decision")])
    .map((row) => {
      const cell = (name) => row[place(name)] ?? "";
      const [given, suggested, word] = [spelled(cell("given")), cell("suggested"), folded(cell("decision"))];
      const corrected = { keep: given, change: cell("corrected") || suggested, remove: "" }[word];
      const contrary = word === "keep" && !["", given].includes(cell("corrected"));
      const action = (word === "remove" || corrected) && !contrary ? word : null;
      const position = cell("row") ? Number(cell("row")) : null;
      return { names: data.headings.map(cell), row: position, given, suggested, action, corrected };
    });
}
