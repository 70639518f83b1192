import { GUTTER } from "./viewport.js";

/** Draws on a canvas in CSS pixels and the theme's colors. */
export class Painter {
  /** Clears the canvas. @param {HTMLCanvasElement} canvas */
  constructor(canvas) {
    const ratio = window.devicePixelRatio;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    const [width, height] = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
    this.context.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.style = getComputedStyle(canvas);
    /** @type {Map<string, string>} */
    this.values = new Map();
    /** @type {{left: number, right: number, y: number}[]} */
    this.occupiedBoxes = [];
    this.font = "";
    this.setOpacity(1);
    this.box("paper", 0, 0, this.width, this.height);
  }

  /** A variable of theme.css, or else the name itself. @param {string} name */
  resolveThemeValue(name) {
    const value = this.values.get(name) ?? (this.style.getPropertyValue(`--${name}`) || name);
    this.values.set(name, value);
    return value;
  }

  /** @param {number} opacity */
  setOpacity(opacity) {
    this.context.globalAlpha = opacity;
  }

  /** @param {string} color @param {number} x @param {number} y @param {number} width @param {number} height */
  box(color, x, y, width, height) {
    this.context.fillStyle = this.resolveThemeValue(color);
    // Far off the screen, coordinates lose their precision.
    const left = Math.max(x, -10);
    this.context.fillRect(left, y, Math.min(x + width, this.width + 10) - left, height);
  }

  /** @param {string} color @param {number} x @param {number} y @param {number} radius */
  dot(color, x, y, radius) {
    this.context.fillStyle = this.resolveThemeValue(color);
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    this.context.fill();
  }

  /** @param {string} color @param {number[]} points x and y in turn @param {number[]} dashes */
  line(color, points, width = 1, dashes = []) {
    const { context } = this;
    context.strokeStyle = this.resolveThemeValue(color);
    context.lineWidth = width;
    context.setLineDash(dashes);
    context.beginPath();
    for (let index = 0; index < points.length; index += 2) context.lineTo(points[index], points[index + 1]);
    context.stroke();
  }

  /** @param {string} size Such as "bold 12px". */
  useFont(size) {
    if (this.font !== size) this.context.font = `${size} ${this.resolveThemeValue("font")}`;
    this.font = size;
  }

  /** @param {string} text */
  measureWidth(text) {
    return this.context.measureText(text).width;
  }

  /** Draws `fullText`, truncated to `availableWidth`, and returns its width. @param {string} color @param {string} fullText @param {number} x @param {number} y */
  text(color, fullText, x, y, availableWidth = Infinity) {
    if (availableWidth < 24) return 0;
    // No character is narrower than 2 pixels, so the rest of a long text need not be measured.
    const text = fullText.slice(0, this.width / 2);
    const width = this.measureWidth(text);
    const fitted =
      width <= availableWidth ? text : `${text.slice(0, Math.max((text.length * availableWidth) / width - 2, 0))}…`;
    this.context.fillStyle = this.resolveThemeValue(color);
    this.context.fillText(fitted, x, y);
    return Math.min(width, availableWidth);
  }

  /** Text at the visible start of a bar. @param {string} color @param {string} text @param {number} from @param {number} to @param {number} y */
  caption(color, text, from, to, y) {
    const left = Math.max(from, GUTTER) + 5;
    const width = this.text(color, text, left, y, Math.min(to, this.width) - left - 2);
    if (width > 0) this.occupiedBoxes.push({ left, right: left + width, y });
  }

  /** Centered text with a halo, unless it would cover other text. @param {string} color @param {string} text @param {number} x @param {number} y */
  label(color, text, x, y) {
    const half = this.measureWidth(text) / 2;
    const [left, right] = [x - half, x + half];
    if (left < GUTTER || right > this.width) return false;
    if (this.occupiedBoxes.some((box) => Math.abs(box.y - y) < 11 && box.left < right + 3 && left - 3 < box.right))
      return false;
    this.occupiedBoxes.push({ left, right, y });
    Object.assign(this.context, { strokeStyle: this.resolveThemeValue("paper"), lineWidth: 4, lineJoin: "round" });
    this.context.setLineDash([]);
    this.context.strokeText(text, left, y);
    this.text(color, text, left, y);
    return true;
  }
}
