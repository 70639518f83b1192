import { GUTTER } from "./viewport.js";

/** @import { Painter } from "./painter.js" */
/** @import { Run } from "./run.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Interval, KeyRange, Span } from "./types.js" */
/** @import { Viewport } from "./viewport.js" */

/**
 * A range of keys, for a time in which its replicas and leader stayed the same.
 * @typedef {Interval & {name: string, range: KeyRange, holders: number[], leader: number}} Tile
 */

const MAP_HEADING = 22;
// Keys are in hexadecimal, so this sorts after all of them.
const LAST_KEY = "z";

/** @param {string} name @param {Span[]} spans Its replicas' ranges and its leaders. @returns {Tile[]} */
function buildTiles(name, spans) {
  // The time of each event that starts or ends a span.
  const times = new Map(
    spans.flatMap((span) => [
      [span.startEvent, span.start],
      [span.endEvent, span.end],
    ]),
  );
  const events = [...times].sort(([one], [other]) => one - other);
  /** @type {Span[]} */
  let active = [];
  let next = 0;
  return events.slice(0, -1).flatMap(([startEvent, start], index) => {
    const [endEvent, end] = events[index + 1];
    while (spans[next]?.startEvent <= startEvent) active.push(spans[next++]);
    active = active.filter((span) => span.endEvent > startEvent);
    const held = active.filter((span) => span.range);
    const range = held.at(-1)?.range;
    const holders = held.map(({ node }) => node).sort((one, other) => one - other);
    const leader = active.findLast(({ kind }) => kind === "leader")?.node ?? -1;
    return range ? [{ name, range, start, startEvent, end, endEvent, holders, leader }] : [];
  });
}

/** The key space from top to bottom, over the diagram's time. A tile's color is its leader's. */
export class TabletMap {
  /** @param {Run} run */
  constructor(run) {
    /** @type {Map<string, Span[]>} */
    const byName = new Map();
    const getName = (/** @type {Span} */ span) => span.name.replace(/^range of /, "");
    for (const span of run.data.spans) if (span.range) byName.set(getName(span), []);
    for (const span of run.data.spans) if (span.range || span.kind === "leader") byName.get(getName(span))?.push(span);
    // Newer ranges are painted last, so they cover a parent that a lagging replica has not split yet.
    this.tiles = [...byName].flatMap(([name, spans]) => buildTiles(name, spans));
    const bounds = this.tiles.flatMap(({ range }) => [
      `${range.space}\0${range.from}`,
      `${range.space}\0${range.to || LAST_KEY}`,
    ]);
    /** @type {Map<string, number>} */
    this.rowByBound = new Map();
    let rows = 0;
    for (const bound of [...new Set(bounds)].sort())
      this.rowByBound.set(bound, bound.endsWith(`\0${LAST_KEY}`) ? rows : rows++);
    this.rowHeight = Math.min(24, 240 / Math.max(rows, 1));
    this.height = rows === 0 ? 0 : MAP_HEADING + rows * this.rowHeight + 6;
  }

  /** @param {KeyRange} range @param {number} top Of the map. */
  getVerticalExtent({ space, from, to }, top) {
    return [from, to || LAST_KEY].map(
      (key) => top + MAP_HEADING + (this.rowByBound.get(`${space}\0${key}`) ?? 0) * this.rowHeight,
    );
  }

  /** @param {Tile} tile @param {Run} run */
  describe({ name, range, holders, leader }, run) {
    const names = holders.map((node) => run.getName(node)).join(" ");
    return `${name}: ${leader < 0 ? "no leader" : `${run.getName(leader)} leads`}; on ${names}; ${range.label}`;
  }

  /** @param {Painter} painter @param {Scene} scene @param {Viewport} view */
  paint(painter, { axis, run }, view) {
    const top = painter.height - this.height;
    painter.useFont("11px");
    for (const tile of this.tiles) {
      const [from, to] = axis.getExtent(tile).map((position) => view.x(position));
      if (!axis.covers(tile.start, tile.end) || to < GUTTER || from > painter.width) continue;
      const [upper, lower] = this.getVerticalExtent(tile.range, top);
      const gap = Math.min((lower - upper) / 8, 2);
      painter.box("paper", from, upper, to - from, lower - upper);
      painter.box(
        tile.leader < 0 ? "grid" : `hsl(${150 + tile.leader * 137.5} 65% 55% / 0.38)`,
        from,
        upper,
        Math.max(to - from - 1, 0.5),
        lower - upper - gap,
      );
      if (lower - upper >= 12) painter.caption("ink", this.describe(tile, run), from, to, (upper + lower) / 2 + 3);
    }
  }

  /** @param {Painter} painter */
  paintNames(painter) {
    if (this.height === 0) return;
    const top = painter.height - this.height;
    painter.box("rule", 0, top, painter.width, 1);
    painter.useFont("11px");
    painter.text("faint", "Tablet map: keys from top to bottom, colored by leader", 12, top + 15);
    painter.useFont("bold 12px");
    for (const space of new Set(this.tiles.map(({ range }) => range.space))) {
      const y = Math.min(
        ...[...this.rowByBound].filter(([bound]) => bound.startsWith(`${space}\0`)).map(([, row]) => row),
      );
      painter.text("ink", space, 12, top + MAP_HEADING + y * this.rowHeight + 14, GUTTER - 14);
    }
  }

  /** @param {number} time @param {number} y From the top of the map. */
  findTileAt(time, y) {
    return this.tiles.findLast(({ range, start, end }) => {
      const [upper, lower] = this.getVerticalExtent(range, 0);
      return start <= time && time < end && upper <= y && y < lower;
    });
  }
}
