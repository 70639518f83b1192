export const GUTTER = 104;
const MARGIN = 18;
const MAX_FITTED_SCALE = 4;
const MAX_SCALE = 40;

/** The part of an axis that is on screen. */
export class Viewport {
  /** The axis position at the left edge. */
  left = 0;
  /** Pixels for each unit of the axis. */
  scale = 1;
  width = 1000;
  length = 1;

  get availableWidth() {
    return Math.max(this.width - GUTTER - 2 * MARGIN, 50);
  }

  get right() {
    return this.left + this.availableWidth / this.scale;
  }

  /** @param {number} position */
  x(position) {
    return GUTTER + MARGIN + (position - this.left) * this.scale;
  }

  /** @param {number} x */
  getPositionAt(x) {
    return this.left + (x - GUTTER - MARGIN) / this.scale;
  }

  /** Shows the positions from `from` to `to`, or more if they are few. @param {number} from @param {number} to */
  fit(from, to) {
    this.show(from, Math.max(to, from + this.availableWidth / MAX_FITTED_SCALE));
  }

  /** @param {number} from @param {number} to */
  show(from, to) {
    this.scale = Math.min(this.availableWidth / Math.max(to - from, 1e-9), MAX_SCALE);
    this.moveTo(from);
  }

  /** @param {number} left */
  moveTo(left) {
    this.left = Math.max(Math.min(left, this.length - this.availableWidth / this.scale), 0);
  }

  /** @param {number} position */
  center(position) {
    this.moveTo(position - this.availableWidth / this.scale / 2);
  }

  /** Keeps what is at `x` in place. @param {number} factor @param {number} x */
  zoom(factor, x) {
    const position = this.getPositionAt(x);
    this.scale = Math.min(Math.max(this.scale * factor, this.availableWidth / this.length), MAX_SCALE);
    this.moveTo(this.left + position - this.getPositionAt(x));
  }
}
