// The selected event's fields, and its node's state.

import { createButton, createElement, formatCount, scrollToShow, truncateText } from "./dom.js";
import { makeFieldTerm } from "./filter.js";
import { PagedList } from "./paged_list.js";

/** @import { SelectedStep } from "./events.js" */
/** @import { Run } from "./run.js" */
/** @import { TraceRecord } from "./types.js" */

const MAX_COLLAPSED_LENGTH = 1500;
const MAX_FIELD_LENGTH = 80;

// A value is a sequence of quoted strings, flat lists and words, or the like of "t0:(14)". The first alternative skips
// a quoted string that is no field's value, since what looks like a field inside it is none.
const FIELD_PATTERN =
  /"(?:[^"\\\n]|\\.)*"|\b\w+=(?:"(?:[^"\\\n]|\\.)*"|\[[^[\]{}()="\n]*\]|(?:[.:/+-]*(?:\w+|\([^()[\]{}"\n]*\)))+)/g;

/** What the record's node does, such as "sends Prepare to p1". @param {TraceRecord} record @param {Run} run */
export function formatAction({ kind, name, peer, text }, run) {
  switch (kind) {
    case "boot":
      return "boots";
    case "send":
      return `sends ${name} to ${run.getName(peer)}`;
    case "receive":
      return `receives ${name} from ${run.getName(peer)}`;
    case "drop":
      return `never gets ${name} from ${run.getName(peer)}`;
    case "write":
      return `writes ${name}`;
    case "sync":
      return `has synced ${name}`;
    case "point":
      return `reaches ${name}`;
    case "note":
      return name === "output" ? "prints" : "notes";
    case "state":
      return text === "" ? `no longer ${name}` : name;
    case "heal":
      return `${name} ends`;
    case "verdict":
      return `verdict: ${name}`;
    default:
      return kind;
  }
}

/** A drop has the fields of its message, and then the reason. @param {TraceRecord} record */
export function getRecordText({ kind, text, send }) {
  return kind === "drop" ? `${send?.text ?? ""} (${text})` : text;
}

/**
 * Renders at most `maxLength` characters of `text`, in which each short field is a button that filters by it.
 * @param {string} text @param {number} maxLength @param {(term: string) => void} filterBy
 */
function renderFields(text, maxLength, filterBy) {
  /** @type {(string | HTMLElement)[]} */
  const parts = [];
  let end = 0;
  // The margin lets a field that crosses `maxLength` match whole, so that no button has a part of a value.
  for (const { 0: field, index } of text.slice(0, maxLength + 2 * MAX_FIELD_LENGTH).matchAll(FIELD_PATTERN)) {
    if (index + field.length > maxLength) break;
    const next = text.slice(index + field.length, index + field.length + 2);
    if (field.startsWith('"') || field.length > MAX_FIELD_LENGTH || /^[.:/-]?[\w(]/.test(next)) continue;
    parts.push(
      text.slice(end, index),
      createButton("field", () => filterBy(makeFieldTerm(field)), field),
    );
    end = index + field.length;
  }
  return [...parts, truncateText(text.slice(end), maxLength - end + 1)];
}

/** @param {Run} run @param {TraceRecord} record @param {(term: string) => void} filterBy */
function renderRecord(run, record, filterBy) {
  const text = getRecordText(record);
  const fields = createElement("bdi", "", ...renderFields(text, MAX_COLLAPSED_LENGTH, filterBy));
  const expand = () => fields.replaceChildren(...renderFields(text, Infinity, filterBy));
  if (text.length > MAX_COLLAPSED_LENGTH)
    fields.append(createButton("expand", expand, `Show all ${formatCount(text.length)} characters`));
  const action = createElement("strong", "", `${run.getName(record.step.node)} ${formatAction(record, run)} `);
  return createElement("p", "record", action, fields, createElement("strong", "", record.hazard));
}

/** @param {Run} run @param {SelectedStep} selected */
function renderState(run, { step }) {
  const rows = [
    ...run
      .getOutagesAfter(step)
      .flatMap(({ kind, description }) => [createElement("dt", "outage", kind), createElement("dd", "", description)]),
    ...run
      .getStateAfter(step)
      .toSorted((one, other) => Number(other.startEvent === step.event) - Number(one.startEvent === step.event))
      .flatMap(({ name, value, startEvent }) => [
        createElement("dt", "faint", name),
        createElement("dd", startEvent === step.event ? "changed" : "", value),
      ]),
  ];
  return createElement(
    "div",
    "",
    createElement("h2", "", `State of ${run.describeNode(step.node)} after this event`),
    createElement("dl", "state", ...(rows.length > 0 ? rows : ["It shows nothing."])),
  );
}

/**
 * Fills `container` with the records of the selected step, and scrolls to its selected record, if any.
 * @param {HTMLElement} container @param {Run} run @param {SelectedStep} selected @param {(term: string) => void} filterBy
 */
export function renderInspector(container, run, selected, filterBy) {
  const { step, past, record } = selected;
  const pastCount = formatCount(past.reduce((sum, flag) => sum + flag, -1));
  const heading = `Event #${step.event} at ${(step.time / 1e9).toFixed(6)} s; ${pastCount} in its causal past`;
  const list = new PagedList(step.count, (index) => renderRecord(run, run.records[step.first + index], filterBy));
  const records = createElement("div", "", createElement("h2", "", heading), list.element);
  container.replaceChildren(records, renderState(run, selected));
  if (!record) return;
  const line = list.reveal(record.index - step.first);
  line.ariaCurrent = "true";
  scrollToShow(records, line.getBoundingClientRect());
}
