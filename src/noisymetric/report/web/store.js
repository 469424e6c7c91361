// The report's decisions, in the browser's storage.
// Each is stored on its own, so that two tabs cannot overwrite each other's. It is filed under what
// its row holds, and not the scores or the position, so that it outlives a new audit and a sort.
// A record without an action says that a decision was taken back.

const PREFIX = `noisymetric ${data.scope} `;
// By row, and then by reviewer: the newest record.
const records = new Map();
const unstored = new Map();
const listedAt = new Map(data.items.map((item) => [item.row, item]));
// The decisions that fit no row.
let strays = [];
let storageFailed = false;

// Finding a record's row

const CRC = Array.from({ length: 256 }, (_, n) => {
  for (let bit = 0; bit < 8; bit++) n = n & 1 ? 0xedb88320 ^ (n >>> 1) : n >>> 1;
  return n;
});
const crc32 = (text) =>
  ~new TextEncoder().encode(text).reduce((c, byte) => CRC[(c ^ byte) & 255] ^ (c >>> 8), -1) >>> 0;
const unpacked = (text) => new Uint32Array(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const knownRows = data.checks.rows && unpacked(data.checks.rows);

// From a text to the row that has its checksum. Among equal rows only the position can tell.
function finder(packed) {
  const sums = unpacked(packed);
  const rowAt = (at) => (knownRows ? knownRows[at] : at);
  let places = null;
  return (text, row) => {
    const sum = crc32(text);
    if (sums[knownRows ? knownRows.indexOf(row) : row] === sum) return row;
    places ??= sums.reduce((map, one, at) => map.set(one, map.has(one) ? null : rowAt(at)), new Map());
    return places.get(sum) ?? null;
  };
}
const [byContent, byName] = [data.checks.contents, data.checks.names].map(finder);

// Each record as it is in the table now, or null. One with neither ids nor content has only its
// position, so it must be on a listed suspect, as most of its kind must: after a sort, few are.
function located(some) {
  const isBare = (one) => !one.content && !one.names.length;
  const isListed = (one) => listedAt.get(one.row)?.given === one.given;
  const bare = some.filter(isBare);
  const unmoved = bare.filter(isListed).length > bare.length / 2;
  return some.map((one) => {
    const named = [...one.names, one.given].join("\n");
    let row = unmoved && isListed(one) ? one.row : null;
    if (!isBare(one)) row = one.content ? byContent(`${named}\n${one.content}`, one.row) : byName(named, one.row);
    const content = listedAt.get(row)?.content ?? one.content;
    return row === null || (one.content && one.content !== content) ? null : { ...one, row, content };
  });
}

// Keeping records

const keyOf = ({ names, given, content, row, reviewer }) => PREFIX + JSON.stringify([names, given, content, row, reviewer]);
const timeOf = (one) => Date.parse(one?.time) || 0;
const recordOf = (row, reviewer) => records.get(row)?.get(reviewer);
const decisionsOn = (row) => [...(records.get(row)?.values() ?? [])].filter((one) => one.action);
const allDecisions = () => [...records.keys()].flatMap(decisionsOn).sort((a, b) => timeOf(a) - timeOf(b));
// A file's line wins a draw, since it may have been edited by hand; but not if neither has a time.
const beats = (line, held) => !held || (timeOf(line) > 0 && timeOf(line) >= timeOf(held));

function hold(one) {
  if (!records.has(one.row)) records.set(one.row, new Map());
  records.get(one.row).set(one.reviewer, one);
}

// Undefined if the browser refuses, which the page then says.
function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    storageFailed = true;
  }
}

function store(one) {
  const stored = withStorage((storage) => (storage.setItem(keyOf(one), JSON.stringify(one)), true));
  if (stored) unstored.delete(keyOf(one));
  else unstored.set(keyOf(one), one);
  hold(one);
  return stored;
}

// Another tab may have written it a moment ago.
function newest(item, reviewer) {
  const stored = withStorage((storage) => JSON.parse(storage.getItem(keyOf({ ...item, reviewer }))));
  if (timeOf(stored) > timeOf(recordOf(item.row, reviewer))) hold(stored);
  return recordOf(item.row, reviewer);
}

function loadDecisions(refile) {
  const entries = withStorage((storage) => {
    const keys = Object.keys(storage).filter((key) => key.startsWith(PREFIX));
    return keys.map((key) => [key, JSON.parse(storage.getItem(key))]);
  });
  const earlierForm = { reviewer: "", time: "", status: "", drawn: false, content: "" };
  const kept = [...(entries ?? []), ...unstored].map(([key, one]) => [key, { ...earlierForm, ...one }]);
  kept.sort(([, a], [, b]) => timeOf(a) - timeOf(b));
  const found = located(kept.map(([, one]) => one));
  records.clear();
  found.filter(Boolean).forEach(hold);
  // A record is filed anew once its row has moved, or its content is known. Only a page that is
  // being opened does that: two open reports of one table would take turns, and undo each other.
  (refile ? kept : []).forEach(([key], at) => {
    const one = found[at];
    if (!one || key === keyOf(one) || !store(recordOf(one.row, one.reviewer))) return;
    if (key !== keyOf(recordOf(one.row, one.reviewer))) withStorage((storage) => storage.removeItem(key));
  });
  data.decided.filter((one) => beats(one, recordOf(one.row, one.reviewer))).forEach(hold);
  // A row that has changed, and has been decided again since, lacks nothing.
  const idOf = (one) => JSON.stringify([one.names, one.reviewer]);
  const decided = new Set(allDecisions().filter((one) => one.names.length).map(idOf));
  strays = kept.map(([, one]) => one).filter((one, at) => !found[at] && one.action && !decided.has(idOf(one)));
}

// It returns how many lines were taken, were older than the page's, and do not fit.
function importDecisions(lines) {
  const unproven = lines.find((one) => !one.content && one.source && data.source && one.source !== data.source);
  if (unproven) throw new Error(`its decisions were made on ${unproven.source}`);
  const fitting = located(lines).filter(Boolean);
  if (fitting.length < lines.length / 2) {
    throw new Error("its decisions are about other rows than these. If they name rows by position alone, give the file to audit with --decisions");
  }
  const understood = fitting.filter((one) => one.action);
  const taken = understood.filter((one) => beats(one, recordOf(one.row, one.reviewer)) && (store(one), true));
  return [taken.length, understood.length - taken.length, lines.length - understood.length];
}

withStorage((storage) => storage.setItem("noisymetric", ""));
