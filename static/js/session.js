// Keeps the sign-in alive while a person uses the page, clears the screen when it ends, and asks for it again before signing.
// Only the server decides any of this. Requests that a page makes by itself count as activity only if it says so.
import { send, setCsrfToken } from "./page.js";

const REPORT_MS = 20_000;
const LOOK_MS = 30_000;
const WARNING_MS = 60_000;
const LOOK_WHILE_WARNING_MS = 5000;
const MARGIN_MS = 5000;

const { dataset } = document.getElementById("session");
const [main, warning, confirmation, curtain] = ["main", "idle-warning", "confirmation", "signed-out"].map((id) => document.getElementById(id));
const tabs = new BroadcastChannel("session");
let endsAt, recentUntil, lookedAt;
let reportedAt = 0;
let hasNews = false;
let waiting = null; // The form, and its button, that a confirmation holds up.

function adopt({ secondsLeft, recentSeconds }) {
  lookedAt = Date.now();
  endsAt = lookedAt + 1000 * secondsLeft;
  recentUntil = lookedAt + 1000 * recentSeconds;
}

const isRecent = () => Date.now() < recentUntil - MARGIN_MS;

/** Asks the server how the sign-in stands, since another tab or an administrator may have changed that. */
async function look(method = "GET") {
  lookedAt = Date.now();
  const response = await send(dataset.url, { method, keepalive: true, signal: AbortSignal.timeout(LOOK_MS) }).catch(() => null);
  const state = response?.ok && (await response.json().catch(() => null));
  if (!state && method === "POST") return look();
  if (!state) return Date.now() > endsAt && cover();
  if (state.user !== Number(dataset.user)) return leave();
  adopt(state);
  setCsrfToken(state.csrfToken);
  main.hidden = false;
  curtain.close();
  if (isRecent() && confirmation.open) sendWaitingForm();
  showWarning();
}

function noteActivity() {
  hasNews = true;
  reportActivity();
}

function reportActivity() {
  if (!hasNews || curtain.open || Date.now() - reportedAt < REPORT_MS) return;
  [hasNews, reportedAt] = [false, Date.now()];
  look("POST");
}

function showWarning() {
  warning.hidden = curtain.open || endsAt - Date.now() > WARNING_MS;
}

function cover() {
  confirmation.close();
  if (!curtain.open) curtain.showModal();
  main.hidden = warning.hidden = true;
}

/** Patient data should not even stay hidden in the page, but that comes second to keeping someone's work. */
function leave() {
  cover();
  const isTyped = (field) => field.form?.matches("[method=post], [hx-post]") && field.value !== field.defaultValue;
  const objects = !dispatchEvent(new Event("beforeunload", { cancelable: true }));
  if (!objects && ![...main.querySelectorAll("textarea")].some(isTyped)) location.replace(location.pathname + location.search);
}

async function askToConfirm(form, submitter) {
  waiting = { form, submitter };
  await look();
  if (isRecent()) return sendWaitingForm();
  if (curtain.open || confirmation.open) return;
  await htmx.ajax("GET", confirmation.dataset.url, { source: confirmation, target: confirmation });
  if (!confirmation.open && confirmation.firstElementChild) confirmation.showModal();
}

function sendWaitingForm() {
  const sent = waiting;
  waiting = null;
  confirmation.close();
  sent?.form.requestSubmit(sent.submitter);
}

function holdUntilConfirmed(event) {
  const { target: form, submitter } = event;
  const isMarked = [form, submitter].some((element) => element?.hasAttribute("data-needs-recent-sign-in"));
  if (!isMarked || submitter?.formMethod === "dialog" || isRecent()) return;
  event.preventDefault();
  event.stopPropagation();
  askToConfirm(form, submitter);
}

adopt(dataset);
setInterval(() => {
  if (curtain.open) return;
  reportActivity();
  const left = endsAt - Date.now();
  if (Date.now() - lookedAt > (left < WARNING_MS ? LOOK_WHILE_WARNING_MS : LOOK_MS)) look();
}, 1000);
for (const type of ["keydown", "input", "pointerdown", "pointermove", "wheel"]) {
  addEventListener(type, (event) => event.isTrusted && noteActivity(), { capture: true, passive: true });
}
addEventListener("focus", () => look());
addEventListener("online", () => look());
tabs.onmessage = () => look();
document.addEventListener("session:changed", () => look());
document.addEventListener("session:activity", noteActivity);

document.addEventListener("submit", holdUntilConfirmed, { capture: true });
confirmation.addEventListener("close", () => confirmation.open || confirmation.replaceChildren());
confirmation.addEventListener("click", ({ target }) => target.closest("[data-cancel]") && confirmation.close());
for (const dialog of [confirmation, curtain]) {
  // The page's own shortcuts must not act behind these.
  dialog.addEventListener("keydown", (event) => event.stopPropagation());
  dialog.addEventListener("click", (event) => {
    if (!event.target.matches("[data-in-own-window]")) return;
    event.preventDefault();
    open(event.target.href, "sign-in", "popup,width=560,height=720");
  });
}
curtain.addEventListener("cancel", (event) => event.preventDefault());

document.addEventListener("htmx:beforeRequest", (event) => curtain.open && event.preventDefault());
document.addEventListener("htmx:beforeOnLoad", (event) => {
  const { xhr, elt } = event.detail;
  if (xhr.status !== 401 && xhr.status !== 428) return;
  event.preventDefault();
  xhr.status === 401 ? leave() : askToConfirm(elt);
});

if (document.querySelector("[data-welcome-back]")) {
  tabs.postMessage("signed in");
  close();
}
