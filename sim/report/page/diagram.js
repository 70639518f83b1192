import { paintBars, paintLanes, paintNames, paintOperations, paintOverview, paintRuler } from "./backdrop.js";
import { Foreground } from "./events.js";
import { Markers, RULER_HEIGHT } from "./markers.js";
import { Painter } from "./painter.js";
import { Scene } from "./scene.js";
import { TabletMap } from "./tablets.js";
import { Viewport } from "./viewport.js";

/** @import { SelectedStep } from "./events.js" */
/** @import { Run } from "./run.js" */
/** @import { Options } from "./scene.js" */
/** @import { Step } from "./types.js" */

// Pixels for each unit of the axis below which messages can no longer be told apart.
const MIN_READABLE_SCALE = 0.3;

/** A run's space-time diagram, on its two canvases. */
export class Diagram {
  view = new Viewport();
  /** @type {SelectedStep | undefined} */
  selected;
  /** @type {Set<Step>} */
  found = new Set();
  isFrameRequested = false;

  /**
   * @param {Run} run @param {Options} options @param {HTMLCanvasElement} canvas @param {HTMLCanvasElement} overview
   * @param {() => void} onPaint
   */
  constructor(run, options, canvas, overview, onPaint) {
    this.onPaint = onPaint;
    this.canvas = canvas;
    this.overview = overview;
    this.map = new TabletMap(run);
    this.scene = new Scene(run, options);
    this.layOut();
    this.showPeriod(run.data.focusStart, run.data.focusEnd);
    this.foreground = new Foreground(this.scene, this.view);
    this.markers = new Markers(this.scene, this.view);
    new ResizeObserver(() => this.repaint()).observe(canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.repaint());
  }

  layOut() {
    const { canvas, scene, view, map } = this;
    const around = RULER_HEIGHT + map.height + 4;
    canvas.style.minHeight = `${scene.stackLanes(RULER_HEIGHT, 0) + around}px`;
    scene.stackLanes(RULER_HEIGHT, canvas.clientHeight - around);
    const { left, right } = view;
    const resized = view.width !== canvas.clientWidth;
    view.width = canvas.clientWidth;
    view.length = scene.axis.length;
    if (resized) view.show(left, right);
  }

  /** Keeps the same period on screen, as far as it stays readable. @param {Options} options */
  rebuild(options) {
    const [start, end] = [this.view.left, this.view.right].map((position) => this.scene.axis.getTimeAt(position));
    this.scene = new Scene(this.scene.run, options, this.selected?.step);
    this.layOut();
    if (options.linear) this.view.fit(this.scene.axis.getPosition(start), this.scene.axis.getPosition(end));
    else this.showPeriod(start, end);
    if (this.selected) this.reveal(this.selected.step);
    this.repaint();
  }

  /** Adds the step of `selected` to the scene if that hides it, and pans to it. @param {SelectedStep | undefined} selected */
  select(selected) {
    const { scene, view } = this;
    const step = selected?.step;
    this.selected = selected;
    if ((step && scene.hides(step) ? step : undefined) !== scene.pinned) {
      const anchor = step ?? this.foreground.steps[0];
      this.scene = new Scene(scene.run, scene.options, step);
      this.layOut();
      view.moveTo(view.left + (anchor ? this.scene.getPosition(anchor) - scene.getPosition(anchor) : 0));
    }
    if (step) this.reveal(step);
    this.repaint();
  }

  /** Fits the whole run if it is legible at that scale, or else [start, end], or else the end of that range. @param {number} start @param {number} end */
  showPeriod(start, end) {
    const { view, scene } = this;
    const limit = view.availableWidth / MIN_READABLE_SCALE;
    if (view.length <= limit) return view.fit(0, view.length);
    const [from, last] = [scene.axis.getPosition(start), scene.axis.getPosition(end + 1)];
    const extent =
      last - from > limit ? view.availableWidth / 0.6 : Math.max(1.15 * (last - from), view.availableWidth);
    const to = Math.min(last + 0.08 * extent, view.length);
    view.fit(to - extent, to);
  }

  /** @param {Step} step */
  reveal(step) {
    const position = this.scene.getPosition(step);
    if (position < this.view.left || position > this.view.right) this.view.center(position);
  }

  /** @param {number} factor */
  zoom(factor) {
    this.view.zoom(
      factor,
      this.selected ? this.view.x(this.scene.getPosition(this.selected.step)) : this.view.width / 2,
    );
    this.repaint();
  }

  showAll() {
    this.view.fit(0, this.view.length);
    this.repaint();
  }

  repaint() {
    if (this.isFrameRequested) return;
    this.isFrameRequested = true;
    requestAnimationFrame(() => {
      this.isFrameRequested = false;
      this.paint();
      this.onPaint();
    });
  }

  paint() {
    this.layOut();
    const { scene, view, selected, map } = this;
    const painter = new Painter(this.canvas);
    this.foreground = new Foreground(scene, view);
    this.markers = new Markers(scene, view);
    paintRuler(painter, scene, view);
    paintLanes(painter, scene, view);
    this.foreground.paintFolded(painter);
    this.foreground.paintArrows(painter, selected);
    paintBars(painter, scene, view);
    map.paint(painter, scene, view);
    paintOperations(painter, scene, view);
    this.markers.paint(painter);
    this.foreground.paintSteps(painter, selected, this.found);
    this.foreground.paintLabels(painter, selected);
    paintNames(painter, scene);
    map.paintNames(painter);
    paintOverview(new Painter(this.overview), scene, view);
  }
}
