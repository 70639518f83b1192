// The key events on the ruler of a diagram.

import { GUTTER } from "./viewport.js";

/** @import { Painter } from "./painter.js" */
/** @import { Scene } from "./scene.js" */
/** @import { KeyEvent } from "./types.js" */
/** @import { Viewport } from "./viewport.js" */

/** @typedef {{keyEvent: KeyEvent, number: number, x: number}} Marker */

export const RULER_HEIGHT = 42;
const BADGE_Y = 27;
const BADGE_RADIUS = 8;

/** @type {Record<string, string>} In ascending order of precedence. */
export const KEY_EVENT_COLORS = { step: "faint", unblocked: "good", blocked: "warn", fault: "bad", verdict: "bad" };

/** Consecutive markers that share one label, because their own would overlap. It extends over all of them. */
class Badge {
  /** @param {Marker[]} markers */
  constructor(markers) {
    const [first, last] = [markers[0], markers[markers.length - 1]];
    this.markers = markers;
    this.label = first === last ? `${first.number}` : `${first.number}–${last.number}`;
    this.center = (first.x + last.x) / 2;
    const halfWidth = Math.max((last.x - first.x) / 2 + BADGE_RADIUS, 3.8 * this.label.length + 1);
    this.left = this.center - halfWidth;
    this.right = this.center + halfWidth;
  }
}

/** The markers that are on screen. Each has a tick at exactly its event's position. */
export class Markers {
  /** @type {Badge[]} */
  badges = [];

  /** @param {Scene} scene @param {Viewport} view */
  constructor({ run, axis }, view) {
    run.data.keyEvents.forEach((keyEvent, index) => {
      const x = view.x(axis.getPosition(keyEvent.time, keyEvent.event));
      if (!axis.covers(keyEvent.time, keyEvent.time) || x < GUTTER || x > view.width) return;
      let badge = new Badge([{ keyEvent, number: index + 1, x }]);
      while (this.badges.length > 0 && this.badges[this.badges.length - 1].right >= badge.left)
        badge = new Badge([...(this.badges.pop()?.markers ?? []), ...badge.markers]);
      this.badges.push(badge);
    });
  }

  /** Also paints the line of the verdict. @param {Painter} painter */
  paint(painter) {
    painter.useFont("bold 11px");
    for (const { markers, label, center, left, right } of this.badges) {
      for (const { keyEvent, x } of markers) {
        const isVerdict = keyEvent.kind === "verdict";
        const length = isVerdict ? painter.height : RULER_HEIGHT - BADGE_Y;
        painter.box(KEY_EVENT_COLORS[keyEvent.kind], x - 1, BADGE_Y, 2, length);
        if (!isVerdict) continue;
        const width = painter.measureWidth(keyEvent.text);
        painter.box("paper", x - width - 9, RULER_HEIGHT, width + 8, 13);
        painter.text("bad", keyEvent.text, x - width - 6, RULER_HEIGHT + 10);
      }
      const kinds = markers.map(({ keyEvent }) => keyEvent.kind);
      const color = KEY_EVENT_COLORS[Object.keys(KEY_EVENT_COLORS).findLast((kind) => kinds.includes(kind)) ?? ""];
      painter.box(
        color,
        left + BADGE_RADIUS,
        BADGE_Y - BADGE_RADIUS,
        right - left - 2 * BADGE_RADIUS,
        2 * BADGE_RADIUS,
      );
      for (const x of [left + BADGE_RADIUS, right - BADGE_RADIUS]) painter.dot(color, x, BADGE_Y, BADGE_RADIUS);
      painter.text("paper", label, center - painter.measureWidth(label) / 2, BADGE_Y + 4);
    }
  }

  /** The markers of the badge at a point. @param {number} x @param {number} y */
  findMarkersAt(x, y) {
    if (y < BADGE_Y - BADGE_RADIUS || y > RULER_HEIGHT) return [];
    return this.badges.find(({ left, right }) => left <= x && x <= right)?.markers ?? [];
  }
}
