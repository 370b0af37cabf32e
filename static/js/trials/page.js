// A trial's page: the cursor that moves through the heatmap, and the evidence that opens beside it.
import { press } from "../keyboard.js";
import { isFree, isTyping, send, showError } from "../page.js";
import { Heatmap } from "./heatmap.js";
import { page, redrawFrom } from "./live.js";
import { restoreUnsent } from "./unsent.js";

const PAUSE_BEFORE_FOLLOWING_MS = 140;
const ROWS_PER_LEAP = 10;
const KEYS_OF_THE_EVIDENCE = ["u", "v", "q", "e"];
const MOVES = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
  PageUp: [-ROWS_PER_LEAP, 0],
  PageDown: [ROWS_PER_LEAP, 0],
  Home: [0, -Infinity],
  End: [0, Infinity],
};

const find = (selector) => document.querySelector(selector);
const clamp = (value, count) => Math.max(0, Math.min(count - 1, value));
const isEvidenceOpen = () => find("#evidence")?.hidden === false;

let heatmap, cursor, following, request, resume;
let view = "standings";

async function draw() {
  if (!heatmap?.sheet.isConnected) return;
  find("#results").dataset.view = view;
  for (const button of document.querySelectorAll("[data-show-view]")) button.ariaPressed = button.dataset.showView === view;
  await heatmap.draw(view);
  if (cursor) showCursor();
}

function showCursor() {
  const { sheet, rows, columns } = heatmap;
  const marker = sheet.querySelector(".cursor");
  for (const [side, pixels] of Object.entries(heatmap.box(cursor))) marker.style[side] = `${pixels}px`;
  marker.hidden = false;
  marker.scrollIntoView({ block: "nearest", inline: "nearest" });
  for (const element of sheet.querySelectorAll(".is-current")) element.classList.remove("is-current");
  sheet.querySelectorAll("tbody tr")[cursor.row].classList.add("is-current");
  sheet.querySelectorAll(".label")[cursor.column].classList.add("is-current");
  const { code, text } = columns[cursor.column];
  find("#readout").textContent = `${rows[cursor.row].name} · ${heatmap.describe(cursor)} · ${code} ${text}`;
}

function moveTo(cell) {
  cursor = { row: clamp(cell.row, heatmap.rows.length), column: clamp(cell.column, heatmap.columns.length) };
  showCursor();
  find(".cells").focus({ preventScroll: true });
  if (!isEvidenceOpen()) return;
  startLoading();
  following = setTimeout(openEvidence, PAUSE_BEFORE_FOLLOWING_MS);
}

/** What the panel holds belongs to another cell from now on: it fades, its forms are dead and late replies are dropped. */
function startLoading() {
  clearTimeout(following);
  request?.abort();
  Object.assign(find("#evidence"), { ariaBusy: true, inert: true });
}

async function fetchEvidence(url, signal) {
  const response = await fetch(url, { signal, headers: { "HX-Request": "true" } });
  if (response.headers.has("HX-Refresh")) location.reload();
  if (!response.ok) throw new Error(`error ${response.status}`);
  return response.text();
}

async function openEvidence() {
  startLoading();
  const { signal } = (request = new AbortController());
  const panel = find("#evidence");
  const url = `${panel.dataset.url}${heatmap.rows[cursor.row].id}/${heatmap.columns[cursor.column].id}/`;
  panel.hidden = false;
  try {
    panel.innerHTML = await fetchEvidence(view === "attention" ? `${url}?attention` : url, signal);
    htmx.process(panel);
    restoreUnsent(panel);
    panel.inert = false;
    panel.ariaBusy = false;
  } catch (error) {
    if (signal.aborted) return;
    showError(`The evidence could not be loaded (${error.message}).`);
    closeEvidence();
  }
}

function closeEvidence() {
  startLoading();
  find("#evidence").hidden = true;
  find("#evidence").innerHTML = '<div class="empty"><span class="spinner"></span></div>';
  find(".cells").focus({ preventScroll: true });
}

function openCell(cell) {
  moveTo(cell);
  openEvidence();
}

/** The same list again, with the cursor on the same patient or, if they have left it, on whoever took their place. */
function redrawList(headers) {
  const url = new URL(location);
  const list = find("[name=list]").value;
  if (cursor) {
    resume = { ...cursor, criterion: heatmap.columns[cursor.column].id, isOpen: isEvidenceOpen() };
    url.searchParams.set("patient", heatmap.rows[cursor.row].id);
    url.searchParams.set("list", list);
  }
  redrawFrom(url.href, headers);
}

/** Best first, or the reverse if it is so already. */
function sortByColumn() {
  const url = new URL(heatmap.sheet.dataset.sortUrl, location);
  const [sort, criterion] = [view === "attention" ? "attention" : "standing", String(heatmap.columns[cursor.column].id)];
  const isSorted = url.searchParams.get("criterion") === criterion && url.searchParams.get("sort") === `-${sort}`;
  url.searchParams.set("criterion", criterion);
  url.searchParams.set("sort", isSorted ? sort : `-${sort}`);
  resume = { row: 0, criterion: Number(criterion), isOpen: isEvidenceOpen() };
  history.replaceState(history.state, "", url);
  redrawFrom(url.href);
}

const redrawOnResize = new ResizeObserver(draw);

function setUp() {
  clearTimeout(following);
  request?.abort();
  redrawOnResize.disconnect();
  if (heatmap) Plotly.purge(heatmap.plot);
  const resumed = resume;
  heatmap = cursor = resume = null;
  const sheet = find(".sheet:has(.plot)");
  if (!sheet) return;
  heatmap = new Heatmap(sheet, JSON.parse(find("#drawing").textContent));
  const row = heatmap.rows.findIndex(({ id }) => String(id) === sheet.dataset.patient);
  if (resumed || row >= 0 || find("#find").value) {
    const column = heatmap.columns.findIndex(({ id }) => id === resumed?.criterion);
    cursor = { row: clamp(row >= 0 ? row : (resumed?.row ?? 0), heatmap.rows.length), column: Math.max(0, column) };
    find(".cells").focus({ preventScroll: true });
    // A form must never turn up, unasked, for another patient.
    if (resumed?.isOpen && row >= 0) openEvidence();
  }
  redrawOnResize.observe(sheet, { box: "border-box" });
  send(find("#evidence").dataset.url);
}

document.addEventListener("keydown", (event) => {
  if (heatmap && event.key === "Escape" && isTyping(event)) return find(".cells").focus({ preventScroll: true });
  if (!heatmap || isTyping(event) || !isFree(event)) return;
  if (event.key === "Escape" && isEvidenceOpen()) return closeEvidence();
  if (event.target.closest(".panel") && event.key in MOVES) return; // There the arrows scroll.
  if (event.key in MOVES) {
    const [down, right] = MOVES[event.key];
    moveTo(cursor ? { row: cursor.row + down, column: cursor.column + right } : { row: 0, column: 0 });
  } else if (event.key === "Enter" && event.target.matches(".cells")) {
    openCell(cursor ?? { row: 0, column: 0 });
  } else if (event.key === "o" && cursor) {
    location.assign(find("tr.is-current a").dataset.chart);
  } else if (event.key === "w" && cursor) {
    find("tr.is-current a").click();
  } else if (KEYS_OF_THE_EVIDENCE.includes(event.key) && cursor) {
    openEvidence().then(() => press(event.key));
  } else if (event.key === "z" && cursor) {
    sortByColumn();
  } else {
    return;
  }
  event.preventDefault();
});

document.addEventListener("click", (event) => {
  const within = (selector) => event.target.closest(selector);
  if (within("[data-close]")) closeEvidence();
  if (!heatmap) return;
  if (within("[data-show-view]")) {
    view = within("[data-show-view]").dataset.showView;
    draw();
    if (isEvidenceOpen()) openEvidence();
  } else if (within(".cells")) {
    const cell = heatmap.cellAt(event);
    if (cell) openCell(cell);
  } else if (within("[data-criterion]")) {
    const index = Number(within("[data-criterion]").dataset.criterion);
    openCell({ row: cursor?.row ?? 0, column: heatmap.columns.findIndex((column) => column.index === index) });
  } else if (within(".sheet tbody tr") && !within("a")) {
    const row = within("tr").sectionRowIndex;
    const standings = heatmap.columns.map(({ index }) => heatmap.rows[row].standings[index]);
    openCell({ row, column: standings.indexOf(Math.min(...standings)) });
  }
});

// New results reorder the rows, so they wait for a key while someone is working on the old ones.
const isBusy = () => isEvidenceOpen() || find("#find").value;
Object.assign(page, { isBusy, redraw: redrawList, showNewerResults: () => redrawList({ Unattended: "true" }) });
document.addEventListener("htmx:load", ({ target }) => target.id === "results" && setUp());
document.addEventListener("themechange", draw);
setUp();
