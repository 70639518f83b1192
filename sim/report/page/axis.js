/** @import { Interval, Step } from "./types.js" */

/** The first index below `count` for which `predicate` holds, or `count`. @param {number} count @param {(index: number) => boolean} predicate */
export function findPartitionPoint(count, predicate) {
  let [low, high] = [0, count];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (predicate(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** About four digits, as the command line prints times. @param {number} time */
export function formatTime(time) {
  const [unit, size] = time >= 1e9 || time === 0 ? ["s", 1e9] : time >= 1e6 ? ["ms", 1e6] : ["us", 1e3];
  return `${Number((time / size).toPrecision(4))}${unit}`;
}

/** As in trace/axis.cpp. @param {number} seconds */
function getGapWidth(seconds) {
  return 6 + 8 * Math.log10(1 + seconds / 2e-5) + Math.min(16 * seconds, 900);
}

/** Maps steps to horizontal positions. One unit is one pixel at the default zoom. */
export class Axis {
  /** @param {Step[]} steps @param {number} start @param {number} end @param {boolean} linear */
  constructor(steps, start, end, linear) {
    // One entry per step, plus one each for the start and the end.
    const count = steps.length + 2;
    this.times = new Float64Array(count).map((_, index) => (index === 0 ? start : (steps[index - 1]?.time ?? end)));
    this.events = new Float64Array(count).map((_, index) => (index === 0 ? 0 : (steps[index - 1]?.event ?? Infinity)));
    this.positions = new Float64Array(count);
    for (let index = 1; index < count; index++) {
      const gap = this.times[index] - this.times[index - 1];
      const sameEvent = steps[index - 1]?.event === steps[index - 2]?.event && gap === 0;
      this.positions[index] = this.positions[index - 1] + (linear ? gap / 2e4 : sameEvent ? 0 : getGapWidth(gap / 1e9));
    }
    this.length = Math.max(this.positions[count - 1], 1);
  }

  /** True if the axis has a part of the period from `start` to `end`. @param {number} start @param {number} end */
  covers(start, end) {
    return end >= this.times[0] && start <= this.times[this.times.length - 1];
  }

  /** `event` happened at `time`, and need not be on the axis. Event 0 precedes all events at `time`. @param {number} time */
  getPosition(time, event = 0) {
    const { times, events, positions } = this;
    const next = findPartitionPoint(times.length, (index) => (times[index] - time || events[index] - event) >= 0);
    if (times[next - 1] !== time || times[next] !== time) return interpolate(times, positions, time, next);
    return events[next] === event ? positions[next] : (positions[next - 1] + positions[next]) / 2;
  }

  /** The positions of the two ends of `interval`. @param {Interval} interval */
  getExtent({ start, startEvent, end, endEvent }) {
    return [this.getPosition(start, startEvent), this.getPosition(end, endEvent)];
  }

  /** @param {number} position */
  getTimeAt(position) {
    const next = findPartitionPoint(this.positions.length, (index) => this.positions[index] >= position);
    return interpolate(this.positions, this.times, position, next);
  }
}

/** `value` lies between `from[next - 1]` and `from[next]`. @param {Float64Array} from @param {Float64Array} to @param {number} value @param {number} next */
function interpolate(from, to, value, next) {
  if (next === 0 || next === from.length) return to[Math.min(next, from.length - 1)];
  return to[next - 1] + ((to[next] - to[next - 1]) * (value - from[next - 1])) / (from[next] - from[next - 1]);
}
