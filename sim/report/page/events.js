// The events and messages of a diagram.

import { findPartitionPoint } from "./axis.js";
import { truncateText } from "./dom.js";
import { RULER_HEIGHT } from "./markers.js";
import { GUTTER } from "./viewport.js";

/** @import { Painter } from "./painter.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Step, TraceRecord } from "./types.js" */
/** @import { Viewport } from "./viewport.js" */

/**
 * @typedef {{step: Step, record?: TraceRecord, past: Uint8Array}} SelectedStep
 * @typedef {{arrival: TraceRecord, send: TraceRecord, x1: number, y1: number, x2: number, y2: number}} Arrow
 */

// Above these counts of visible steps, arrows and labels respectively are not drawn.
const MAX_DRAWN_STEPS = 1500;
const MAX_LABELED_STEPS = 400;
const DIMMED = 0.2;

/** The steps and arrows that are on screen. */
export class Foreground {
  /** @param {Scene} scene @param {Viewport} view */
  constructor(scene, view) {
    this.scene = scene;
    this.view = view;
    const { steps, arrivals } = scene;
    const from = (/** @type {number} */ x) => findPartitionPoint(steps.length, (index) => this.x(steps[index]) >= x);
    this.steps = steps.slice(from(GUTTER), from(view.width));
    /** @type {Arrow[]} */
    this.arrows = [];
    if (this.steps.length > MAX_DRAWN_STEPS) return;
    const lastTime = scene.axis.getTimeAt(view.getPositionAt(view.width));
    const first = findPartitionPoint(arrivals.length, (index) => this.x(arrivals[index].step) >= GUTTER);
    for (let index = first; index < arrivals.length && this.arrows.length < MAX_DRAWN_STEPS; index++) {
      const { send } = arrivals[index];
      if (send && send.step.time <= lastTime) this.addArrow(send, arrivals[index]);
    }
  }

  /** @param {Step} step */
  x(step) {
    return this.view.x(this.scene.getPosition(step));
  }

  /** Far above the canvas if its node has no lane. @param {Step} step */
  y(step) {
    return this.scene.lanes.get(step.node)?.line ?? -100;
  }

  /** A lost message stops short of its receiver. @param {TraceRecord} send @param {TraceRecord} arrival */
  addArrow(send, arrival) {
    const [x1, y1, x2, y2] = [this.x(send.step), this.y(send.step), this.x(arrival.step), this.y(arrival.step)];
    if (y1 < 0 || y2 < 0) return;
    const short = arrival.kind === "drop" ? Math.sign(y1 - y2) * (y1 < y2 ? 22 : 9) : 0;
    this.arrows.push({ arrival, send, x1, y1, x2, y2: y2 + short });
  }

  /** @param {Painter} painter @param {SelectedStep | undefined} selected */
  paintArrows(painter, selected) {
    for (const { arrival, x1, y1, x2, y2 } of this.arrows) {
      const inPast = selected?.past[arrival.step.index];
      painter.setOpacity(selected && !inPast ? DIMMED : 1);
      const color = inPast ? "accent" : "message";
      const path = y1 === y2 ? [x1, y1, (x1 + x2) / 2, y1 - 9, x2, y2] : [x1, y1, x2, y2];
      if (arrival.kind === "drop") {
        painter.line("bad", path, 1, x2 - x1 < 5000 ? [3, 3] : []);
        painter.line("bad", [x2 - 4, y2 - 4, x2 + 4, y2 + 4, x2, y2, x2 + 4, y2 - 4, x2 - 4, y2 + 4], 1.8);
        continue;
      }
      painter.line(color, path, inPast ? 1.5 : 1);
      if (y1 === y2 || this.steps.length > MAX_LABELED_STEPS) continue;
      const angle = Math.atan2(y2 - y1, x2 - x1);
      const back = (/** @type {number} */ length, turn = 0) => [
        x2 - length * Math.cos(angle + turn),
        y2 - length * Math.sin(angle + turn),
      ];
      painter.line(color, [...back(10, 0.3), ...back(3.5), ...back(10, -0.3)], 1.5);
    }
    painter.setOpacity(1);
  }

  /** @param {Painter} painter @param {SelectedStep | undefined} selected @param {Set<Step>} found */
  paintSteps(painter, selected, found) {
    const dense = this.steps.length > MAX_LABELED_STEPS;
    /** @type {Map<number, number>} */
    const paintedTo = new Map();
    /** @type {Map<number, number>} */
    const highlightedTo = new Map();
    for (const step of this.steps) {
      const x = this.x(step);
      if (
        dense &&
        x < (paintedTo.get(step.node) ?? 0) &&
        !(found.has(step) && x >= (highlightedTo.get(step.node) ?? 0))
      )
        continue;
      paintedTo.set(step.node, x + 2);
      const y = this.y(step);
      const inPast = selected?.past[step.index];
      if (found.has(step)) {
        painter.dot("doubt", x, y, 7);
        highlightedTo.set(step.node, x + 2);
      }
      painter.setOpacity(selected && !inPast ? DIMMED : 1);
      const kinds = this.scene.run.getRecords(step).map(({ kind }) => kind);
      if (dense) painter.box(kinds[0] === "drop" ? "bad" : inPast ? "accent" : "ink", x - 0.5, y - 3, 1, 6);
      else if (kinds.includes("verdict")) painter.dot("bad", x, y, 6);
      else if (kinds.includes("sync")) painter.box("accent", x - 3.5, y - 3.5, 7, 7);
      else if (kinds.includes("note")) painter.box(inPast ? "accent" : "ink", x - 1, y - 6, 2, 12);
      else if (kinds[0] !== "drop") painter.dot(inPast ? "accent" : "ink", x, y, 2.6);
      painter.setOpacity(1);
    }
    if (!selected) return;
    const [x, y] = [this.x(selected.step), this.y(selected.step)];
    painter.dot("accent", x, y, 8);
    painter.dot("paper", x, y, 6);
    painter.dot("accent", x, y, 4);
  }

  /** A tick on the sender's lane for each folded heartbeat. @param {Painter} painter */
  paintFolded(painter) {
    const { folded, axis } = this.scene;
    const from = (/** @type {number} */ x) => {
      const time = axis.getTimeAt(this.view.getPositionAt(x));
      return findPartitionPoint(folded.length, (index) => folded[index].time >= time);
    };
    const [first, last] = [from(GUTTER), from(painter.width)];
    painter.setOpacity(0.45);
    for (let index = first; index < last; index += Math.ceil((last - first) / MAX_DRAWN_STEPS)) {
      painter.box("message", this.x(folded[index]), this.y(folded[index]) - 3, 1, 6);
    }
    painter.setOpacity(1);
  }

  /** With few arrows a label also names its tablet, and with many a plain reply has none. @param {TraceRecord} send */
  getLabel({ label, text }) {
    if (this.arrows.length > 80 && /reply$/i.test(label)) return "";
    const tablet = this.arrows.length <= 20 && /\b(?:tablet|group)=\w+/.exec(text);
    return tablet ? `${label} ${tablet[0]}` : label;
  }

  /** Labels messages, with one label for a broadcast, and then notes. There is none where there is no room. @param {Painter} painter @param {SelectedStep | undefined} selected */
  paintLabels(painter, selected) {
    painter.useFont("11px");
    if (this.steps.length > MAX_DRAWN_STEPS || this.arrows.length === MAX_DRAWN_STEPS)
      painter.label("faint", "Zoom in to see all messages", (GUTTER + painter.width) / 2, RULER_HEIGHT + 10);
    if (this.steps.length > MAX_LABELED_STEPS) return;
    const done = new Set();
    for (const { arrival, send, x1, y1, x2, y2 } of this.arrows) {
      const label = this.getLabel(send);
      const key = `${send.step.index} ${label}`;
      if (done.has(key) || y1 === y2 || label === "") continue;
      painter.setOpacity(selected && !selected.past[arrival.step.index] ? 2 * DIMMED : 1);
      const color = arrival.kind === "drop" ? "bad" : "ink";
      const tryAt = (/** @type {number} */ y) =>
        painter.label(color, label, x1 + ((x2 - x1) * (y - y1)) / (y2 - y1), y + 4);
      // Above a lane's line there are no bars.
      const spots = [...this.scene.lanes.values()]
        .flatMap(({ top, line }) =>
          [16, 29, 42, 55, 68].map((above) => line - above).filter((y, index) => index === 0 || y > top),
        )
        .filter((y) => y > Math.min(y1, y2) && y < Math.max(y1, y2))
        .sort((one, other) => Math.abs(one - y1) - Math.abs(other - y1));
      if (spots.slice(0, 7).some(tryAt)) done.add(key);
    }
    painter.setOpacity(selected ? 2 * DIMMED : 1);
    const notes = this.steps.flatMap(
      (step) => this.scene.run.getRecords(step).find(({ kind }) => kind === "note") ?? [],
    );
    for (const laneNotes of Map.groupBy(notes, ({ step }) => step.node).values()) {
      laneNotes.forEach(({ step, text }, index) => {
        // A label above several notes would not say which it belongs to.
        const isNear = (/** @type {TraceRecord | undefined} */ other) =>
          other && Math.abs(this.x(other.step) - this.x(step)) < 40;
        if (!isNear(laneNotes[index - 1]) && !isNear(laneNotes[index + 1]))
          painter.label("faint", truncateText(text, 40), this.x(step), this.y(step) - 9);
      });
    }
    painter.setOpacity(1);
  }

  /** The step at a point, or the one that an arrow through it leads to. @param {number} x @param {number} y */
  findStepAt(x, y) {
    let best = { distance: 12, step: /** @type {Step | undefined} */ (undefined) };
    for (const step of this.steps) {
      const distance = Math.hypot(this.x(step) - x, this.y(step) - y);
      if (distance < best.distance) best = { distance, step };
    }
    if (best.step) return best.step;
    for (const { arrival, x1, y1, x2, y2 } of this.arrows) {
      const [dx, dy] = [x2 - x1, y2 - y1];
      const along = Math.min(Math.max(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy), 0), 1);
      const distance = 2 * Math.hypot(x1 + along * dx - x, y1 + along * dy - y);
      if (distance < best.distance) best = { distance, step: arrival.step };
    }
    return best.step;
  }
}
