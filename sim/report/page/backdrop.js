// The background layers of a diagram: the ruler, outages, bars, the operations of a witness and the overview.

import { findPartitionPoint, formatTime } from "./axis.js";
import { KEY_EVENT_COLORS, RULER_HEIGHT } from "./markers.js";
import { BAR_HEIGHT } from "./scene.js";
import { GUTTER } from "./viewport.js";

/** @import { Painter } from "./painter.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Viewport } from "./viewport.js" */

/** @param {Painter} painter @param {Scene} scene @param {Viewport} view */
export function paintRuler(painter, { axis }, view) {
  painter.useFont("11px");
  const { positions, times } = axis;
  for (let x = GUTTER; x < painter.width - 50; x += 110) {
    // Ticks snap to events, because times between events are interpolated.
    const stop = findPartitionPoint(positions.length, (index) => view.x(positions[index]) >= x);
    if (stop === positions.length) break;
    x = view.x(positions[stop]);
    if (x > painter.width - 60) break;
    const nextTime = axis.getTimeAt(view.getPositionAt(x + 110));
    const digits = Math.min(Math.max(Math.ceil(-Math.log10((nextTime - times[stop]) / 1e9 || 1)) + 1, 3), 6);
    painter.box("grid", Math.round(x), 4, 1, painter.height);
    painter.text(
      "faint",
      times[stop] < 1e8 ? formatTime(times[stop]) : `${(times[stop] / 1e9).toFixed(digits)}s`,
      x + 4,
      13,
    );
  }
}

/** @param {Painter} painter @param {Scene} scene @param {Viewport} view */
export function paintLanes(painter, scene, view) {
  for (const lane of scene.lanes.values()) painter.box("rule", GUTTER, lane.line - 1, painter.width, 2);
  painter.useFont("bold 11px");
  /** @type {Map<number, number>} */
  const captionedUntil = new Map();
  for (const outage of scene.run.data.outages) {
    const lane = scene.lanes.get(outage.node);
    const [from, to] = scene.axis.getExtent(outage).map((position) => view.x(position));
    if (!lane || !scene.axis.covers(outage.start, outage.end) || to < GUTTER || from > painter.width) continue;
    const top = lane.line - 20;
    const overlaps = (captionedUntil.get(outage.node) ?? 0) > from;
    painter.box(
      outage.kills ? "down" : "hindered",
      from,
      overlaps ? lane.line - 4 : top,
      Math.max(to - from, 2),
      overlaps ? 10 : 26,
    );
    painter.box("bad", from, top, 2, 26);
    if (overlaps) continue;
    painter.caption(
      outage.kills ? "bad" : "ink",
      to - from > 150 ? outage.description : outage.kind,
      from,
      to,
      lane.line - 8,
    );
    captionedUntil.set(outage.node, to);
  }
}

/** @param {Painter} painter @param {Scene} scene @param {Viewport} view */
export function paintBars(painter, scene, view) {
  painter.useFont("11px");
  for (const lane of scene.lanes.values()) {
    lane.rows.forEach((row, number) => {
      const y = lane.line + 7 + number * (BAR_HEIGHT + 1);
      let paintedTo = 0;
      for (const bar of row) {
        const [from, to] = [view.x(bar.from), view.x(bar.to)];
        if (from > painter.width) break;
        if (to < GUTTER || (to <= paintedTo && to - from < 2)) continue;
        painter.setOpacity(0.85);
        painter.box(bar.kind, from, y, Math.max(to - from, 2), BAR_HEIGHT);
        painter.setOpacity(1);
        painter.caption("ink", bar.label, from, to, y + 11);
        paintedTo = Math.max(to, from + 2);
      }
    });
  }
}

/** Shades the periods of the first operations of the first witness. @param {Painter} painter @param {Scene} scene @param {Viewport} view */
export function paintOperations(painter, { run, axis }, view) {
  painter.useFont("bold 11px");
  (run.data.witnesses[0]?.operations ?? []).slice(0, 4).forEach((operation, index) => {
    const [from, to] = axis.getExtent(operation).map((position) => view.x(position));
    if (!axis.covers(operation.start, operation.end) || to < GUTTER || from > painter.width) return;
    const color = index === 0 ? "bad" : "accent";
    painter.setOpacity(0.1);
    painter.box(color, from, RULER_HEIGHT, Math.max(to - from, 2), painter.height);
    painter.setOpacity(1);
    const text = `operation ${operation.number}: ${operation.text}`;
    painter.caption(color, text, Math.min(from, painter.width - 300), Infinity, RULER_HEIGHT + 11 + 13 * index);
  });
}

/** @param {Painter} painter @param {Scene} scene */
export function paintNames(painter, scene) {
  painter.box("paper", 0, 0, GUTTER, painter.height);
  painter.useFont("bold 12px");
  for (const lane of scene.lanes.values())
    painter.text("ink", scene.run.getName(lane.node), 12, lane.line + 4, GUTTER - 14);
}

/** @param {Painter} painter @param {Scene} scene @param {Viewport} view */
export function paintOverview(painter, { axis, run }, view) {
  const toX = (/** @type {number} */ position) => (position / axis.length) * painter.width;
  painter.box("grid", 0, 0, painter.width, painter.height);
  for (const outage of run.data.outages) {
    if (!axis.covers(outage.start, outage.end)) continue;
    const [from, to] = axis.getExtent(outage).map(toX);
    painter.box(outage.kills ? "down" : "hindered", from, 3, Math.max(to - from, 1), 10);
  }
  for (const { time, event, kind } of run.data.keyEvents) {
    if (!axis.covers(time, time)) continue;
    painter.dot(KEY_EVENT_COLORS[kind], Math.min(toX(axis.getPosition(time, event)), painter.width - 3), 8, 2.5);
  }
  const [from, to] = [toX(view.left) + 1, Math.min(toX(view.right), painter.width - 1)];
  painter.line("accent", [from, 1, to, 1, to, painter.height - 1, from, painter.height - 1, from, 1], 1.5);
}
