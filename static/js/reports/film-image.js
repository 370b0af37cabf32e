// One view of a study: every level that its file stored, and how it is being looked at.
import { clamp } from "./viewer.js";

const HEADER_BYTES = 24;
const ZOOM_RANGE = [0.5, 20];

export class Film {
  #windowedAs = "";

  /** `bytes` is what viewing_copies.py's `pixels_of` wrote. */
  constructor(bytes) {
    const [columns, rows, points, isAtDetector] = new Uint32Array(bytes, 0, 4);
    Object.assign(this, { columns, rows, isAtDetector });
    [this.mmDown, this.mmAcross] = new Float32Array(bytes, 16, 2);
    this.aspect = this.mmDown / this.mmAcross || 1;
    this.curve = new Float32Array(bytes, HEADER_BYTES, points);
    this.pixels = new Uint16Array(bytes, HEADER_BYTES + 4 * points);
    // The curve runs past black and white where the file's own window clips, and the window can follow it there.
    this.darkest = this.curve.reduce((least, value) => Math.min(least, value), 0);
    this.brightest = this.curve.reduce((most, value) => Math.max(most, value), 1);
    this.canvas = new OffscreenCanvas(this.columns, this.rows);
    this.image = new ImageData(this.columns, this.rows);
    this.reset();
  }

  /** `level` and `width` are fractions of the range that the film's own window gives; `x` and `y` are CSS pixels. */
  reset() {
    Object.assign(this, { level: 0.5, width: 1, inverted: false, zoom: 1, x: 0, y: 0, ruler: null });
  }

  window(wider, higher) {
    this.width = clamp(this.width * Math.exp(wider), 0.001, 4 * (this.brightest - this.darkest));
    this.level = clamp(this.level + higher * this.width, this.darkest - 0.25, this.brightest + 0.25);
  }

  /** The point at (x, y) from the stage's centre stays where it is. */
  zoomBy(factor, x = 0, y = 0) {
    const ratio = clamp(this.zoom * factor, ...ZOOM_RANGE) / this.zoom;
    Object.assign(this, { zoom: this.zoom * ratio, x: x + (this.x - x) * ratio, y: y + (this.y - y) * ratio });
  }

  /** Where the film lies on a stage of this size, and the size of one of its pixels there. */
  placed(width, height) {
    const across = this.zoom * Math.min(width / this.columns, height / this.rows / this.aspect);
    const down = across * this.aspect;
    return { across, down, left: (width - across * this.columns) / 2 + this.x, top: (height - down * this.rows) / 2 + this.y };
  }

  /** Millimetres are given only where the file states its spacing. */
  get rulerLength() {
    const [from, to] = this.ruler;
    const [columns, rows] = [to.column - from.column, to.row - from.row];
    if (!this.mmAcross) return `${Math.round(Math.hypot(columns, rows))} pixels`;
    return `${Math.hypot(columns * this.mmAcross, rows * this.mmDown).toFixed(1)} mm${this.isAtDetector ? " at detector" : ""}`;
  }

  windowed() {
    const { level, width, inverted, pixels } = this;
    if (this.#windowedAs === `${level} ${width} ${inverted}`) return this.canvas;
    this.#windowedAs = `${level} ${width} ${inverted}`;
    const colours = Uint32Array.from(this.curve, (brightness) => {
      const grey = Math.round(255 * clamp((brightness - level) / width + 0.5, 0, 1));
      return 0xff000000 | (0x010101 * (inverted ? 255 - grey : grey));
    });
    const shown = new Uint32Array(this.image.data.buffer);
    for (let at = 0; at < pixels.length; at++) shown[at] = colours[pixels[at]];
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
    return this.canvas;
  }
}
