// One of the film viewer's two panes: the view that it shows, and what the pointer and the arrow keys do to it.
import { Stage } from "./canvas.js";
import { Film } from "./film-image.js";

const RULER_COLOUR = "#ffd65c";
const HEAT_RGB = [255, 110, 20];
const HEAT_OPACITY = 0.55;
const ARROW_PIXELS = 30;
const VIEWS_KEPT = 4;

export class Pane {
  #films = new Map();
  #dragStart = null;
  film = null;
  source = null;

  /** `shared` has the `tool` and `heat` that both panes go by, and `changed()`. */
  constructor(root, shared) {
    Object.assign(this, { root, shared, stage: new Stage(root, (...sheet) => this.#paint(...sheet)) });
    const listen = (type, act) => root.addEventListener(type, (event) => this.change(() => act(event)), { passive: false });
    listen("pointerdown", (event) => this.#press(event));
    listen("wheel", (event) => this.#wheel(event));
    root.addEventListener("pointermove", (event) => root.hasPointerCapture(event.pointerId) && this.change(() => this.#drag(event)));
    root.addEventListener("contextmenu", (event) => event.preventDefault());
  }

  /** `source` is the element that has the view's URL and caption. */
  async show(source) {
    Object.assign(this, { source, film: null });
    this.root.toggleAttribute("data-is-prior", "prior" in source.dataset);
    this.#corner("view-name").textContent = source.dataset.caption;
    this.stage.redraw();
    const read = async (response) => new Film(await response.arrayBuffer());
    const film = await this.stage.load(source.dataset.pixelsUrl, read, this.#films.get(source));
    if (!film || this.source !== source) return;
    this.#films.set(source, (this.film = film));
    if (this.#films.size > VIEWS_KEPT) this.#films.delete(this.#films.keys().next().value);
    this.stage.redraw();
  }

  change(act) {
    if (!this.film) return;
    act(this.film);
    this.stage.redraw();
  }

  /** An arrow key. The ruler's free end moves finely, and faster while the key is held. */
  nudge(event, x, y) {
    if (this.#toolFor(event) !== "ruler") return this.#move(event, ARROW_PIXELS * x, ARROW_PIXELS * y);
    const centre = this.#pointAt(this.root.clientWidth / 2, this.root.clientHeight / 2);
    const [fixed, free] = this.film.ruler ?? [centre, centre];
    const { across, down } = this.#placed();
    const pixels = event.repeat ? 8 : 2;
    this.film.ruler = [fixed, { column: free.column + (pixels * x) / across, row: free.row + (pixels * y) / down }];
  }

  #corner = (name) => this.root.querySelector(`[data-${name}]`);
  #placed = () => this.film.placed(this.root.clientWidth, this.root.clientHeight);
  #toolFor = (event) => (event.buttons & 2 || event.shiftKey ? "window" : this.shared.tool);

  #pointAt(x, y) {
    const { left, top, across, down } = this.#placed();
    return { column: (x - left) / across, row: (y - top) / down };
  }

  #offsetOf(event) {
    const { x, y } = this.root.getBoundingClientRect();
    return [event.clientX - x, event.clientY - y];
  }

  #move(event, x, y) {
    if (this.#toolFor(event) === "window") this.film.window(x / 300, y / 600);
    else Object.assign(this.film, { x: this.film.x + x, y: this.film.y + y });
  }

  #press(event) {
    this.root.setPointerCapture(event.pointerId);
    this.#dragStart = this.#pointAt(...this.#offsetOf(event));
    if (this.#toolFor(event) === "ruler") this.film.ruler = null;
  }

  #drag(event) {
    if (this.#toolFor(event) === "ruler") this.film.ruler = [this.#dragStart, this.#pointAt(...this.#offsetOf(event))];
    else this.#move(event, event.movementX, event.movementY);
  }

  #wheel(event) {
    event.preventDefault();
    const [x, y] = this.#offsetOf(event);
    this.film.zoomBy(Math.exp(-event.deltaY / 500), x - this.root.clientWidth / 2, y - this.root.clientHeight / 2);
  }

  #paint(context) {
    const { film, shared } = this;
    const heat = film && shared.heat?.source === this.source ? shared.heat : null;
    this.#corner("heat-name").textContent = heat?.caption ?? "";
    this.#corner("length").textContent = film?.ruler ? film.rulerLength : "";
    this.#corner("readout").textContent = "";
    shared.changed();
    if (!film) return;
    const { left, top, across, down } = this.#placed();
    context.imageSmoothingQuality = "high";
    for (const layer of [film.windowed(), heat && heatImage(heat.grid)]) {
      if (layer) context.drawImage(layer, left, top, across * film.columns, down * film.rows);
    }
    if (film.ruler) this.#paintRuler(context, film.ruler.map(({ column, row }) => [left + column * across, top + row * down]));
    const percent = (fraction) => `${Number((100 * fraction).toFixed(fraction < 0.1 ? 1 : 0))}%`;
    const lines = [film.inverted && "Inverted", `W ${percent(film.width)}`, `L ${percent(film.level)}`, `Zoom ${percent(across)}`];
    this.#corner("readout").textContent = lines.filter(Boolean).join("\n");
  }

  #paintRuler(context, [fixed, free]) {
    Object.assign(context, { strokeStyle: RULER_COLOUR, fillStyle: RULER_COLOUR, lineWidth: 1.5, shadowColor: "#000", shadowBlur: 3 });
    context.stroke(new Path2D(`M ${fixed} L ${free}`));
    context.fillRect(fixed[0] - 2.5, fixed[1] - 2.5, 5, 5);
    context.strokeRect(free[0] - 4, free[1] - 4, 8, 8);
    const place = { left: `${(fixed[0] + free[0]) / 2 + 8}px`, top: `${(fixed[1] + free[1]) / 2 + 8}px` };
    Object.assign(this.#corner("length").style, place);
  }
}

function heatImage(grid) {
  const side = Math.sqrt(grid.length);
  const canvas = new OffscreenCanvas(side, side);
  const bytes = grid.flatMap((percent) => [...HEAT_RGB, 255 * HEAT_OPACITY * (percent / 100) ** 1.5]);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(bytes), side), 0, 0);
  return canvas;
}
