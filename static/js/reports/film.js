// The film viewer: window and level, zoom, pan, invert and a ruler, for each view of a study.
import { Stage } from "./canvas.js";
import { Film } from "./film-image.js";

const ZOOM_STEP = 1.25;
const RULER_COLOUR = "#ffd65c";
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const VIEWS_KEPT = 4;

const viewer = document.getElementById("viewer");
const stage = new Stage(viewer.querySelector(".stage"), paint);
const part = (name) => viewer.querySelector(`[data-${name}]`);
const views = [...viewer.querySelectorAll("[data-pixels-url]")];
const films = new Map();
let film = null;
let tool = "pan";
let dragStart = null;

function paint(context, width, height) {
  part("readout").textContent = "";
  if (!film) return;
  const { left, top, across, down } = film.placed(width, height);
  context.imageSmoothingQuality = "high";
  context.drawImage(film.windowed(), left, top, across * film.columns, down * film.rows);
  if (film.ruler) paintRuler(context, film.ruler.map(({ column, row }) => [left + column * across, top + row * down]));
  const percent = (fraction) => `${Math.round(100 * fraction)}%`;
  const lines = [film.inverted && "Inverted", `W ${percent(film.width)}`, `L ${percent(film.level)}`, `Zoom ${percent(across)}`];
  part("readout").textContent = lines.filter(Boolean).join("\n");
  part("invert").ariaPressed = film.inverted;
  part("length").textContent = film.ruler ? film.rulerLength : "";
}

function paintRuler(context, [from, to]) {
  Object.assign(context, { strokeStyle: RULER_COLOUR, fillStyle: RULER_COLOUR, lineWidth: 1.5, shadowColor: "#000", shadowBlur: 3 });
  context.stroke(new Path2D(`M ${from} L ${to}`));
  for (const [x, y] of [from, to]) context.fillRect(x - 2.5, y - 2.5, 5, 5);
  Object.assign(part("length").style, { left: `${Math.max(from[0], to[0]) + 10}px`, top: `${(from[1] + to[1]) / 2 - 9}px` });
}

async function show(view) {
  for (const other of views) other.ariaPressed = other === view;
  part("view-name").textContent = view.dataset.caption;
  part("length").textContent = "";
  film = null;
  stage.redraw();
  const loaded = await stage.load(view.dataset.pixelsUrl, async (response) => new Film(await response.arrayBuffer()), films.get(view));
  if (!loaded) return;
  films.set(view, (film = loaded));
  if (films.size > VIEWS_KEPT) films.delete(films.keys().next().value);
  stage.redraw();
}

/** A listener that changes the film on show, if there is one. */
const changing = (change) => (event) => {
  if (!film) return;
  change(event);
  stage.redraw();
};

function pointOf(event) {
  const { x, y } = stage.root.getBoundingClientRect();
  const { left, top, across, down } = film.placed(stage.root.clientWidth, stage.root.clientHeight);
  return { column: (event.clientX - x - left) / across, row: (event.clientY - y - top) / down };
}

const toolFor = (event) => (event.buttons & 2 || event.shiftKey ? "window" : tool);

function move(event, x, y) {
  if (toolFor(event) === "window") film.window(x / 300, y / 600);
  else Object.assign(film, { x: film.x + x, y: film.y + y });
}

function onPointerDown(event) {
  stage.root.setPointerCapture(event.pointerId);
  dragStart = pointOf(event);
  if (toolFor(event) === "ruler") film.ruler = null;
}

function onDrag(event) {
  if (toolFor(event) === "ruler") film.ruler = [dragStart, pointOf(event)];
  else move(event, event.movementX, event.movementY);
}

function onWheel(event) {
  event.preventDefault();
  const { left, top, width, height } = stage.root.getBoundingClientRect();
  film.zoomBy(Math.exp(-event.deltaY / 500), event.clientX - left - width / 2, event.clientY - top - height / 2);
}

function onKey(event) {
  if (!(event.key in ARROWS) || event.altKey) return;
  event.preventDefault();
  move(event, ...ARROWS[event.key].map((direction) => 30 * direction));
}

for (const view of views) view.addEventListener("click", () => show(view));
for (const button of viewer.querySelectorAll("[data-tool]")) {
  button.addEventListener("click", () => {
    stage.root.dataset.mode = tool = button.dataset.tool;
    for (const other of button.parentElement.children) other.ariaPressed = other === button;
  });
}
part("zoom-in").addEventListener("click", changing(() => film.zoomBy(ZOOM_STEP)));
part("zoom-out").addEventListener("click", changing(() => film.zoomBy(1 / ZOOM_STEP)));
part("invert").addEventListener("click", changing(() => (film.inverted = !film.inverted)));
part("reset").addEventListener("click", changing(() => film.reset()));
stage.root.addEventListener("pointerdown", changing(onPointerDown));
stage.root.addEventListener("pointermove", (event) => stage.root.hasPointerCapture(event.pointerId) && changing(onDrag)(event));
stage.root.addEventListener("wheel", changing(onWheel), { passive: false });
stage.root.addEventListener("keydown", changing(onKey));
stage.root.addEventListener("contextmenu", (event) => event.preventDefault());

show(views[0]);
