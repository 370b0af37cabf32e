// The film viewer's controls: which views its two panes show, the tools, and the model's overlay.
import { Pane } from "./film-pane.js";
import { choose, onClickOf, onFocusKey, onMarks, onPageKey, onStageKey, part, viewer } from "./viewer.js";

const ZOOM_STEP = 1.25;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const views = [...viewer.querySelectorAll("button[data-pixels-url]")];
const shared = { tool: "pan", heat: null, changed: () => (part("invert").ariaPressed = Boolean(active.film?.inverted)) };
const panes = [...viewer.querySelectorAll(".stage")].map((root) => new Pane(root, shared));
const [main, beside] = panes;
let active = main;
let marks = {};

function activate(pane) {
  active = pane;
  for (const each of panes) each.root.toggleAttribute("data-is-active", each === pane);
  shared.changed();
}

function showView(view) {
  for (const other of views) other.ariaPressed = other === view;
  main.show(view);
}

function showBeside() {
  const [option] = part("beside").selectedOptions;
  beside.root.hidden = !option.dataset.pixelsUrl;
  // One of this study's own views is known by its button, so that the overlay can follow it there.
  if (!beside.root.hidden) beside.show(views.find((view) => view.dataset.pixelsUrl === option.dataset.pixelsUrl) ?? option);
  if (document.activeElement === beside.root || beside.root.hidden) activate(main);
}

/** Steps to the next option that passes `wanted`, and after the last of them back to a single pane. */
function stepBeside(wanted) {
  const select = part("beside");
  const from = wanted(select.selectedOptions[0]) ? select.selectedIndex : 0;
  choose(select, [...select.options].find((option) => option.index > from && wanted(option))?.index ?? 0);
}

function listOverlays(loaded) {
  marks = loaded;
  const anchors = Object.keys(marks.heat ?? {}).sort((one, other) => marks.anchors[other] - marks.anchors[one]);
  part("overlay").replaceChildren(part("overlay").options[0], ...anchors.map((anchor) => new Option(anchor)));
  part("overlay").hidden = !anchors.length;
}

function showOverlay() {
  const anchor = part("overlay").value;
  const chance = `${Math.min(99, Math.max(1, Math.round(100 * marks.anchors?.[anchor])))}%`;
  const caption = `${anchor}, ${chance}\nWhere the model looked`;
  shared.heat = anchor ? { source: views[marks.view], grid: marks.heat[anchor], caption } : null;
  if (anchor && !panes.some((pane) => !pane.root.hidden && pane.source === shared.heat.source)) showView(shared.heat.source);
  for (const pane of panes) pane.stage.redraw();
}

for (const view of views) view.addEventListener("click", () => showView(view));
for (const pane of panes) for (const type of ["pointerdown", "focus"]) pane.root.addEventListener(type, () => activate(pane));
for (const button of viewer.querySelectorAll("[data-tool]")) {
  button.addEventListener("click", () => {
    viewer.dataset.mode = shared.tool = button.dataset.tool;
    for (const other of button.parentElement.children) other.ariaPressed = other === button;
  });
}
const CHANGES = {
  "zoom-in": (film) => film.zoomBy(ZOOM_STEP),
  "zoom-out": (film) => film.zoomBy(1 / ZOOM_STEP),
  invert: (film) => (film.inverted = !film.inverted),
  reset: (film) => film.reset(),
};
for (const [name, change] of Object.entries(CHANGES)) part(name).addEventListener("click", () => active.change(change));
part("beside").addEventListener("change", showBeside);
part("overlay").addEventListener("change", showOverlay);
part("both")?.addEventListener("click", () =>
  stepBeside(({ dataset }) => dataset.pixelsUrl && !("prior" in dataset) && dataset.pixelsUrl !== main.source.dataset.pixelsUrl),
);
part("compare")?.addEventListener("click", () => stepBeside(({ dataset }) => "prior" in dataset));
part("other-pane").addEventListener("click", () => (active === main && !beside.root.hidden ? beside : main).root.focus());
onClickOf("show-heat", (anchor) => {
  part("overlay").value = part("overlay").value === anchor ? "" : anchor;
  showOverlay();
});
onStageKey((event) => {
  if (event.key === "Enter" && active.film?.ruler) active.change((film) => film.ruler.reverse());
  else if (event.key in ARROWS) active.change(() => active.nudge(event, ...ARROWS[event.key]));
  else return false;
});
if (views.length > 1) onPageKey((step) => showView(views.at((views.indexOf(main.source) + step) % views.length)));
onFocusKey(() => active.root);
onMarks(listOverlays);
activate(main);
showView(views[0]);
