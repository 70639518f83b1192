/** @import { RunData, Step, TraceRecord } from "./types.js" */

/** A run's records, grouped into steps and joined by their messages. */
export class Run {
  /** @param {RunData} data */
  constructor(data) {
    this.data = data;
    /** @type {TraceRecord[]} */
    this.records = [];
    /** @type {Step[]} */
    this.steps = [];
    /** @type {Map<number, TraceRecord>} */
    const sends = new Map();
    const { strings, cells } = data;
    for (let index = 0; index < cells.length; index += 12) {
      const kind = strings[cells[index + 7]];
      const message = cells[index + 4];
      const record = {
        index: this.records.length,
        step: this.getOrAddStep(cells[index], cells[index + 1], cells[index + 2]),
        peer: cells[index + 3],
        message,
        request: cells[index + 5],
        heartbeat: (cells[index + 6] & 1) !== 0,
        isInSlice: (cells[index + 6] & 2) !== 0,
        isFaultOrVerdict: (cells[index + 6] & 4) !== 0,
        isReply: (cells[index + 6] & 8) !== 0,
        kind,
        name: strings[cells[index + 8]],
        text: strings[cells[index + 9]],
        label: strings[cells[index + 10]],
        hazard: strings[cells[index + 11]],
        send: kind === "receive" || kind === "drop" ? sends.get(message) : undefined,
      };
      if (kind === "send") sends.set(message, record);
      record.step.count += 1;
      this.records.push(record);
    }
  }

  /** @param {number} event @param {number} time @param {number} node */
  getOrAddStep(event, time, node) {
    const last = this.steps.at(-1);
    if (last?.event === event && last.node === node && last.time === time) return last;
    const step = { index: this.steps.length, event, time, node, first: this.records.length, count: 0 };
    this.steps.push(step);
    return step;
  }

  /** @param {number} node */
  getName(node) {
    return this.data.nodes[node]?.name ?? "world";
  }

  /** Its name, role and zone. @param {number} node */
  describeNode(node) {
    const { role = "", zone = "" } = this.data.nodes[node] ?? {};
    return this.getName(node) + (role && `, ${role}`) + (zone && `, ${zone}`);
  }

  /** @param {Step} step */
  getRecords(step) {
    return this.records.slice(step.first, step.first + step.count);
  }

  /** The step that sent what this one received, or else the node's step before. @param {Step} step */
  findCause(step) {
    const send = this.getRecords(step).find((record) => record.send)?.send;
    return send?.step ?? this.steps.findLast((other) => other.index < step.index && other.node === step.node);
  }

  /** The step that first got what this one sent, or else the node's next step. @param {Step} step */
  findEffect(step) {
    const arrival = this.records.find((record) => record.send?.step === step);
    return arrival?.step ?? this.steps.find((other) => other.index > step.index && other.node === step.node);
  }

  /**
   * A flag for each step that could have influenced `step`. A drop influences nothing, and a world step depends on all.
   * @param {Step} step
   */
  computeCausalPast(step) {
    const past = new Uint8Array(this.steps.length);
    if (step.node < 0) return past.fill(1, 0, step.index + 1);
    /** @type {Set<number>} */
    const reached = new Set();
    past[step.index] = 1;
    for (const record of this.records.slice(0, step.first + step.count).reverse()) {
      const { index, node } = record.step;
      if (record.kind === "drop" ? record.step !== step : !past[index] && !reached.has(node)) continue;
      past[index] = 1;
      if (record.kind !== "drop") reached.add(node);
      if (record.send) past[record.send.step.index] = 1;
    }
    return past;
  }

  /** The outages of the step's node just after the step. @param {Step} step */
  getOutagesAfter(step) {
    const isReached = (/** @type {number} */ time, /** @type {number} */ event) =>
      (step.time - time || step.event - event) >= 0;
    return this.data.outages.filter(
      ({ node, start, startEvent, end, endEvent }) =>
        node === step.node && isReached(start, startEvent) && !isReached(end, endEvent),
    );
  }

  /** The state variables of the step's node just after the step. @param {Step} step */
  getStateAfter(step) {
    return this.data.spans.filter(
      (span) => span.node === step.node && span.startEvent <= step.event && step.event < span.endEvent,
    );
  }
}
