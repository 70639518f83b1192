import { formatAction, getRecordText } from "./inspector.js";

/** @import { Run } from "./run.js" */
/** @import { TraceRecord } from "./types.js" */

/**
 * Returns the first record of each step whose line in the inspector contains `query`, ignoring case and the kind of
 * white space. "#17" finds event 17.
 * @param {Run} run @param {string} query Without surrounding white space.
 */
export function searchRecords(run, query) {
  if (query === "") return [];
  if (/^#\d+$/.test(query))
    return run.steps.filter(({ event }) => event === Number(query.slice(1))).map(({ first }) => run.records[first]);
  const pattern = new RegExp(query.split(/\s+/).map(RegExp.escape).join("\\s+"), "i");
  /** @type {TraceRecord[]} */
  const found = [];
  for (const record of run.records) {
    const { step, kind, name, hazard } = record;
    if (found.at(-1)?.step === step) continue;
    const line = `${run.getName(step.node)} ${formatAction(record, run)} ${getRecordText(record)}${hazard}`;
    if (pattern.test(line) || pattern.test(`${kind} ${name} ${run.describeNode(step.node)}`)) found.push(record);
  }
  return found;
}
