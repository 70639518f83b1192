// The language of --only, as in sim/trace/filter.cpp. A browser test checks that the two select the same records.

/** @import { Run } from "./run.js" */
/** @import { TraceRecord } from "./types.js" */

/** @typedef {(record: TraceRecord) => boolean} RecordPredicate */

/** The text of a filter is malformed. */
export class FilterError extends Error {}

/** The keys that do not name a field, unless they have the prefix "field.". */
const RESERVED_KEYS = ["kind", "node", "path", "time"];

/** @type {[number, string][]} Nanoseconds and spellings, as in sim/base/time.cpp. */
const TIME_UNITS = [
  [86400e9, "d day days"],
  [3600e9, "h hr hour hours"],
  [60e9, "m min mins minute minutes"],
  [1e9, "s sec secs second seconds"],
  [1e6, "ms msec millisecond milliseconds"],
  [1e3, "us µs μs usec microsecond microseconds"],
  [1, "ns nsec nanosecond nanoseconds"],
];

/** Matches "txn=7" and "txn 7", but not "txn=70" or "txn=7:(1)". @param {string} key @param {string} value */
export function makeFieldPattern(key, value) {
  const keyPattern = key === "tablet" ? "(?:tablet|group)" : RegExp.escape(key);
  return new RegExp(`(?<!\\w)${keyPattern}[= ]${RegExp.escape(value)}(?![.:/-]?[\\w(])`);
}

/** A word may also start after an escape sequence in a payload. @param {string} word */
function makeWordPattern(word, flags = "") {
  return new RegExp(`(?<=^|\\W|\\\\[nrt0]|\\\\x..)${RegExp.escape(word)}(?!\\w)`, flags);
}

/** Splits `text` at the spaces and commas that are outside brackets and double quotes. @param {string} text */
export function splitTerms(text) {
  const terms = [""];
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:[^"\\]|\\.?)*"?|./gs)) {
    if ("([{".includes(token)) depth += 1;
    if (")]}".includes(token)) depth = Math.max(depth - 1, 0);
    if (depth === 0 && (token === " " || token === ",")) terms.push("");
    else terms[terms.length - 1] += token;
  }
  return terms.filter((term) => term !== "");
}

/** @param {string} text */
function unquote(text) {
  return /^".*"$/s.test(text) ? text.slice(1, -1).replace(/\\(["\\])/g, "$1") : text;
}

/** Returns the term that selects a record's `field`, such as "txn=7" or "kind=read". @param {string} field */
export function makeFieldTerm(field) {
  return RESERVED_KEYS.includes(field.slice(0, field.indexOf("="))) ? `field.${field}` : field;
}

/** @param {string} text @param {number} open The result for an empty `text`. */
function parseTime(text, open) {
  const lowercase = text.toLowerCase();
  if (text === "") return open;
  if (lowercase === "0") return 0;
  if (lowercase === "forever") return Infinity;
  let total = 0;
  for (const part of lowercase.split(/(?<=[^\d.])(?=[\d.])/)) {
    const [, number, unit] = /^(\d+\.?\d*|\.\d+)(.*)$/.exec(part) ?? [];
    const size = TIME_UNITS.find(([, spellings]) => spellings.split(" ").includes(unit))?.[0];
    if (!size) throw new FilterError(`time needs a duration with a unit, such as 250ms or 1.5s, not '${text}'.`);
    total += Math.round(Number(number) * size);
  }
  return total;
}

/** @param {string} text */
function parsePeriod(text) {
  const [from, to] = text.split(/\.\.(.*)/s);
  if (to === undefined) throw new FilterError("time takes a period, as in time=2s..3s or time=60s..");
  const period = { start: parseTime(from, 0), end: parseTime(to, Infinity) };
  if (period.end < period.start) throw new FilterError(`The period time=${text} ends before it starts.`);
  return period;
}

/**
 * Returns a stateful predicate, to be called in trace order. It accepts records that match `pattern`, and their
 * receives, faults, replies and syncs.
 * @param {RegExp} pattern
 * @returns {RecordPredicate}
 */
function matchWithContinuations(pattern) {
  const messages = new Set();
  const open = new Set();
  let lastEvent = -1;
  return (record) => {
    const { kind, name, step } = record;
    let marked = kind !== "verdict" && (pattern.test(record.text) || pattern.test(name));
    if (record.message !== 0) {
      if (marked) messages.add(record.message);
      marked = messages.has(record.message) || messages.has(record.request);
    } else if (kind === "point" || kind === "fault") {
      marked ||= lastEvent === step.event;
    } else if (marked && (kind === "state" || kind === "write")) {
      open.add(`${step.node} ${name}`);
    } else if (kind === "state" || kind === "sync") {
      marked = open.delete(`${step.node} ${name}`) || marked;
    }
    if (marked) lastEvent = step.event;
    return marked;
  };
}

/**
 * "write" is a kind of record and "Write" a message type. Case matters only if the run has both.
 * @param {Run} run @param {string} value
 * @returns {RecordPredicate}
 */
function matchKind(run, value) {
  const kind = value.toLowerCase();
  const word = makeWordPattern(value, "i");
  const messages = new Set();
  for (const record of run.records)
    if (record.kind === "send" && word.test(`${record.name} ${record.label}`)) messages.add(record.message);
  if ((value === kind || messages.size === 0) && run.records.some((record) => record.kind === kind))
    return (record) => record.kind === kind;
  return (record) => messages.has(record.message) || messages.has(record.request);
}

/**
 * @param {Run} run @param {string} key @param {string} value
 * @returns {RecordPredicate}
 */
function makePredicate(run, key, value) {
  if (key === "" || value === "")
    throw new FilterError(`'${key}=${value}' needs a name and a value with no space between them, as in txn=7.`);
  if (key === "kind") return matchKind(run, value);
  if (key === "path" && value === "failure") return (record) => record.isInSlice;
  if (key === "node") {
    const node = run.data.nodes.findIndex(({ name }) => name === unquote(value));
    if (node < 0) throw new FilterError(`This run has no node '${unquote(value)}'.`);
    return (record) => record.step.node === node || record.peer === node;
  }
  if (key === "time") {
    const { start, end } = parsePeriod(value);
    return ({ step }) => start <= step.time && step.time <= end;
  }
  return matchWithContinuations(makeFieldPattern(key.replace(/^field\.(?=.)/, ""), value));
}

/** The records of a run that the text of a filter selects. */
export class Filter {
  /** Throws a FilterError if `text` is malformed or names an unknown node. @param {Run} run @param {string} text */
  constructor(run, text) {
    this.text = text;
    /** @type {Map<string, Uint8Array>} */
    const byKey = new Map();
    const periods = [];
    for (const term of splitTerms(text).filter((each) => each !== '""')) {
      const [key, value] = term.startsWith('"') ? [term] : term.split(/=(.*)/s);
      const isWord = value === undefined;
      const test = isWord ? matchWithContinuations(makeWordPattern(unquote(term))) : makePredicate(run, key, value);
      const group = isWord ? `=${term}` : key;
      const marks = byKey.get(group) ?? new Uint8Array(run.records.length);
      for (const record of run.records) if (test(record)) marks[record.index] = 1;
      byKey.set(group, marks);
      if (group === "time") periods.push(parsePeriod(value));
    }
    this.isEmpty = byKey.size === 0;
    /** The heartbeats that such a filter matches are not folded. */
    this.selectsKind = byKey.has("kind");
    /** It has a field, a word or `path`. */
    this.selectsContent = byKey.keys().some((key) => !["node", "kind", "time"].includes(key));
    this.start = periods.length > 0 ? Math.min(...periods.map(({ start }) => start)) : 0;
    this.end = periods.length > 0 ? Math.max(...periods.map(({ end }) => end)) : Infinity;
    const all = [...byKey.values()];
    const inPeriod = byKey.get("time");
    /** For each record 2 if it matches, 1 if it is an outage, restart or verdict, and otherwise 0. */
    this.marks = new Uint8Array(run.records.length).map((_, index) => {
      if (all.every((marks) => marks[index])) return 2;
      return run.records[index].isFaultOrVerdict && inPeriod?.[index] !== 0 ? 1 : 0;
    });
  }
}

/** The terms that the pickers offer, by heading. @param {Run} run */
export function getFilterOptions(run) {
  /** @type {Set<string>[]} */
  const [txns, tablets, kinds] = [new Set(), new Set(), new Set()];
  const pattern = /\b(txn|group|tablet)=(\w+)(?![.:/-]?[\w(])/g;
  for (const [, key, value] of run.data.strings.join("\n").matchAll(pattern))
    (key === "txn" ? txns : tablets).add(value);
  const labels = new Set();
  for (const { kind, name, label, isReply } of run.records) {
    if (kind !== "send") kinds.add(kind);
    else if (isReply) kinds.add(name);
    else labels.add(label);
  }
  for (const label of labels) kinds.add(label.replace(/^[\d/:]+| .*/g, ""));
  const order = new Intl.Collator("en", { numeric: true }).compare;
  const toTerms = (/** @type {string} */ key, /** @type {Set<string>} */ values) =>
    [...values].sort(order).map((value) => `${key}=${value}`);
  const quote = (/** @type {string} */ name) => (/^[\w.-]+$/.test(name) ? name : `"${name.replace(/["\\]/g, "\\$&")}"`);
  return {
    Transaction: toTerms("txn", txns),
    Tablet: toTerms("tablet", tablets),
    Node: run.data.nodes.map(({ name }) => `node=${quote(name)}`),
    Kind: toTerms("kind", kinds),
  };
}
