// The film viewer: window and level at 16 bits, zoom, pan and invert, for each view of a study.
import { Stage } from "./canvas.js";

const LEVELS = 65536;
const ZOOM_STEP = 1.25;
const ZOOM_RANGE = [0.5, 20];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const viewer = document.getElementById("viewer");
const stage = new Stage(viewer.querySelector(".stage"), paint);
const part = (name) => viewer.querySelector(`[data-${name}]`);
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const films = new Map();
let film = null;
let tool = "pan";

class Film {
  #windowedAs = "";

  constructor(pixels, columns, rows) {
    Object.assign(this, { pixels, columns, rows, canvas: new OffscreenCanvas(columns, rows), image: new ImageData(columns, rows) });
    this.reset();
  }

  /** `level` and `width` are fractions of the range that the film's own window gives; `x` and `y` are CSS pixels. */
  reset() {
    Object.assign(this, { level: 0.5, width: 1, inverted: false, zoom: 1, x: 0, y: 0 });
  }

  window(wider, higher) {
    this.width = clamp(this.width * Math.exp(wider), 0.01, 4);
    this.level = clamp(this.level + higher * this.width, -0.25, 1.25);
  }

  /** The point at (x, y) from the stage's centre stays where it is. */
  zoomBy(factor, x = 0, y = 0) {
    const ratio = clamp(this.zoom * factor, ...ZOOM_RANGE) / this.zoom;
    Object.assign(this, { zoom: this.zoom * ratio, x: x + (this.x - x) * ratio, y: y + (this.y - y) * ratio });
  }

  windowed() {
    const { level, width, inverted, pixels } = this;
    if (this.#windowedAs === `${level} ${width} ${inverted}`) return this.canvas;
    this.#windowedAs = `${level} ${width} ${inverted}`;
    const colours = new Uint32Array(LEVELS).map((_, value) => {
      const grey = Math.round(255 * clamp((value / (LEVELS - 1) - level) / width + 0.5, 0, 1));
      return 0xff000000 | (0x010101 * (inverted ? 255 - grey : grey));
    });
    const shown = new Uint32Array(this.image.data.buffer);
    for (let at = 0; at < pixels.length; at++) shown[at] = colours[pixels[at]];
    this.canvas.getContext("2d").putImageData(this.image, 0, 0);
    return this.canvas;
  }
}

function paint(context, width, height) {
  part("readout").textContent = "";
  if (!film) return;
  const scale = film.zoom * Math.min(width / film.columns, height / film.rows);
  const [across, down] = [film.columns * scale, film.rows * scale];
  context.imageSmoothingQuality = "high";
  context.drawImage(film.windowed(), (width - across) / 2 + film.x, (height - down) / 2 + film.y, across, down);
  const percent = (fraction) => `${Math.round(100 * fraction)}%`;
  const window = `Window ${percent(film.width)}  Level ${percent(film.level)}${film.inverted ? "  Inverted" : ""}`;
  part("readout").textContent = `${window}\nZoom ${percent(scale)}  ${film.columns} × ${film.rows}`;
  part("invert").ariaPressed = film.inverted;
}

async function readFilm(response) {
  const bytes = await response.arrayBuffer();
  const [columns, rows] = new Uint32Array(bytes, 0, 2);
  return new Film(new Uint16Array(bytes, 8), columns, rows);
}

async function show(view) {
  for (const other of viewer.querySelectorAll("[data-pixels-url]")) other.ariaPressed = other === view;
  part("caption").textContent = view.dataset.caption;
  film = null;
  stage.redraw();
  const loaded = await stage.load(view.dataset.pixelsUrl, readFilm);
  if (!loaded) return;
  if (!films.has(view)) films.set(view, loaded);
  film = films.get(view);
  stage.redraw();
}

/** A listener that changes the film on show, if there is one. */
const changing = (change) => (event) => {
  if (!film) return;
  change(event);
  stage.redraw();
};

function drag(mode, x, y) {
  if (mode === "window") film.window(x / 300, y / 600);
  else Object.assign(film, { x: film.x + x, y: film.y + y });
}

function onPointerMove(event) {
  if (!stage.root.hasPointerCapture(event.pointerId)) return;
  changing(() => drag(event.buttons & 2 || event.shiftKey ? "window" : tool, event.movementX, event.movementY))();
}

function onWheel(event) {
  event.preventDefault();
  const { left, top, width, height } = stage.root.getBoundingClientRect();
  film.zoomBy(Math.exp(-event.deltaY / 500), event.clientX - left - width / 2, event.clientY - top - height / 2);
}

function onKey(event) {
  if (!(event.key in ARROWS) || event.altKey) return;
  event.preventDefault();
  drag(event.shiftKey ? "window" : tool, ...ARROWS[event.key].map((direction) => 30 * direction));
}

for (const view of viewer.querySelectorAll("[data-pixels-url]")) view.addEventListener("click", () => show(view));
for (const button of viewer.querySelectorAll("[data-tool]")) {
  button.addEventListener("click", () => {
    stage.root.dataset.mode = tool = button.dataset.tool;
    for (const other of button.parentElement.children) other.ariaPressed = other === button;
    stage.root.focus();
  });
}
part("zoom-in").addEventListener("click", changing(() => film.zoomBy(ZOOM_STEP)));
part("zoom-out").addEventListener("click", changing(() => film.zoomBy(1 / ZOOM_STEP)));
part("invert").addEventListener("click", changing(() => (film.inverted = !film.inverted)));
part("reset").addEventListener("click", changing(() => film.reset()));
stage.root.addEventListener("pointerdown", (event) => stage.root.setPointerCapture(event.pointerId));
stage.root.addEventListener("pointermove", onPointerMove);
stage.root.addEventListener("wheel", changing(onWheel), { passive: false });
stage.root.addEventListener("keydown", changing(onKey));
stage.root.addEventListener("contextmenu", (event) => event.preventDefault());

show(part("pixels-url"));
