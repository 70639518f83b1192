import { Axis, findPartitionPoint, formatTime } from "./axis.js";
import { makeFieldPattern } from "./filter.js";

/** @import { Filter } from "./filter.js" */
/** @import { Run } from "./run.js" */
/** @import { Span, Step, TraceRecord } from "./types.js" */

/**
 * @typedef {{from: number, to: number, label: string, kind: string}} Bar
 * @typedef {{node: number, rows: Bar[][], top: number, line: number, bottom: number}} Lane
 * @typedef {{filter: Filter, heartbeats: boolean, linear: boolean}} Options
 */

const MAX_LANES = 150;
const MAX_ROWS = 5;
export const BAR_HEIGHT = 14;

/** The steps of a run that pass a filter, with their axis positions. It does not depend on zoom or pan. */
export class Scene {
  /** The steps on the axis, including `pinned`. @type {Step[]} */
  steps = [];
  /** The receives and drops whose sends are known. @type {TraceRecord[]} */
  arrivals = [];
  /** The sends of folded heartbeats. @type {Step[]} */
  folded = [];
  /** @type {Set<string>} */
  foldedTypes = new Set();
  /** @type {Map<number, Lane>} */
  lanes = new Map();
  hasOverlappingBars = false;

  /** @param {Run} run @param {Options} options @param {Step} [selected] Gets a position and a lane in any case. */
  constructor(run, options, selected) {
    const { filter } = options;
    this.run = run;
    this.options = options;
    this.marks = filter.marks;
    /** A flag for each step that passes the filter and is not folded. */
    this.isShown = new Uint8Array(run.steps.length);
    for (const record of run.records) this.addRecord(record);
    this.shownCount = this.steps.length;
    const nodes = this.listNodes();
    /** The nodes that have a lane whatever is selected. */
    this.shownNodes = new Set(nodes.slice(0, MAX_LANES));
    this.hiddenLaneCount = nodes.length - this.shownNodes.size;
    /** `selected`, if it would otherwise be hidden. */
    this.pinned = selected && this.hides(selected) ? selected : undefined;
    if (this.pinned && !this.isShown[this.pinned.index]) this.insertStep(this.pinned);
    for (const node of [...this.shownNodes, ...(this.pinned ? [this.pinned.node] : [])].sort(
      (one, other) => (one >>> 0) - (other >>> 0),
    ))
      this.lanes.set(node, { node, rows: [], top: 0, line: 0, bottom: 0 });
    const start = Math.min(Math.max(run.data.start, filter.start), this.steps[0]?.time ?? run.data.end);
    const end = Math.max(Math.min(run.data.end, filter.end), this.steps.at(-1)?.time ?? start);
    this.axis = new Axis(this.steps, start, end, options.linear);
    /** The axis position of each step; negative if the step is hidden. */
    this.positions = new Float64Array(run.steps.length).fill(-1);
    this.steps.forEach((step, index) => {
      this.positions[step.index] = this.axis.positions[index + 1];
    });
    this.addBars();
  }

  /** @param {TraceRecord} record */
  addRecord(record) {
    const { step, kind } = record;
    if (!this.marks[record.index] || (kind === "boot" && step.time === 0 && step.count === 1)) return;
    if (record.heartbeat && !this.options.heartbeats && !this.options.filter.selectsKind) {
      if (kind === "send") this.folded.push(step);
      if (kind === "send" && record.request === 0) this.foldedTypes.add(record.name);
      return;
    }
    if (!this.isShown[step.index]) this.steps.push(step);
    this.isShown[step.index] = 1;
    if (record.send) this.arrivals.push(record);
  }

  /** @param {Step} step */
  insertStep(step) {
    const findIndex = (/** @type {Step[]} */ steps) =>
      findPartitionPoint(steps.length, (index) => steps[index].index > step.index);
    this.steps.splice(findIndex(this.steps), 0, step);
    const arrivals = this.run.getRecords(step).filter((record) => record.send);
    this.arrivals.splice(findIndex(this.arrivals.map((arrival) => arrival.step)), 0, ...arrivals);
  }

  /** True if `step` is drawn only while it is selected. @param {Step} step */
  hides(step) {
    return !this.isShown[step.index] || !this.shownNodes.has(step.node);
  }

  /** @param {Step} step */
  getPosition(step) {
    const position = this.positions[step.index];
    return position < 0 ? this.axis.getPosition(step.time, step.event) : position;
  }

  /** The nodes that need a lane, starting with the most recently active. */
  listNodes() {
    /** @type {Set<number>} */
    const nodes = new Set();
    for (let index = this.steps.length - 1; index >= 0; index--) nodes.add(this.steps[index].node);
    for (const arrival of this.arrivals) nodes.add(arrival.peer);
    for (const step of this.folded) nodes.add(step.node);
    if (this.options.filter.isEmpty) for (const node of this.run.data.nodes.keys()) nodes.add(node);
    return [...nodes];
  }

  /** A field filter keeps the matching spans, and the leader spans of the groups that matching records name. */
  makeSpanPredicate() {
    if (!this.options.filter.selectsContent) return () => true;
    const matches = this.run.records.filter((_, index) => this.marks[index] === 2);
    const shown = new Set(
      matches.filter(({ kind }) => kind === "state").map(({ step, name }) => `${step.event} ${name}`),
    );
    const text = [...new Set(matches.map((record) => `${record.name} ${record.text}`))].join("\n");
    /** @type {Map<string, boolean>} */
    const mentioned = new Map();
    return (/** @type {Span} */ span) => {
      if (span.kind !== "leader") return shown.has(`${span.startEvent} ${span.name}`);
      const [key, value] = span.name.split(" ");
      if (!mentioned.has(span.name))
        mentioned.set(span.name, value === undefined || makeFieldPattern(key, value).test(text));
      return mentioned.get(span.name);
    };
  }

  addBars() {
    const isShown = this.makeSpanPredicate();
    for (const span of this.run.data.spans) {
      const rows = this.lanes.get(span.node)?.rows;
      if (!rows || span.kind === "state" || span.kind === "range" || !isShown(span)) continue;
      if (!this.axis.covers(span.start, span.end)) continue;
      const length =
        span.kind === "leader" ? "" : `, ${formatTime(span.end - span.start)}${span.open ? " so far" : ""}`;
      const [from, to] = this.axis.getExtent(span);
      const bar = { from, to, kind: span.kind, label: span.label + length };
      const free = rows.find((row) => row[row.length - 1].to <= from);
      this.hasOverlappingBars ||= !free && rows.length === MAX_ROWS;
      if (free || rows.length === MAX_ROWS) (free ?? rows[MAX_ROWS - 1]).push(bar);
      else rows.push([bar]);
    }
  }

  /** Stacks the lanes from `top`, spreading them toward `height`. Returns their minimum height. @param {number} top @param {number} height */
  stackLanes(top, height) {
    const above = 18;
    const below = (/** @type {Lane} */ lane) => 8 + (BAR_HEIGHT + 1) * lane.rows.length;
    const minHeight = [...this.lanes.values()].reduce((sum, lane) => sum + above + below(lane), 0);
    const padding = Math.floor(Math.min(Math.max(height - minHeight, 0) / this.lanes.size, 130));
    let y = top;
    for (const lane of this.lanes.values()) {
      lane.top = y;
      lane.line = y + above + Math.round(padding * 0.6);
      y += above + below(lane) + padding;
      lane.bottom = y;
    }
    return minHeight;
  }
}
