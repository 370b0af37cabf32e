// Keeps a trial's page current: it redraws after a decision, and when new results come and nobody is at work on it.
import { showsUnsent } from "./unsent.js";

const results = () => document.getElementById("results");
const isInField = () => document.activeElement.matches(":is(input, select, textarea):not(.toolbar *)");
let hasTyped = false;

/** Another script of the page may replace these. */
export const page = {
  isBusy: () => false,
  redraw: () => redrawFrom(location.href),
  showNewerResults: () => location.reload(),
};

export function redrawFrom(url, headers = {}) {
  return htmx.ajax("GET", url, { target: results(), select: "#results", swap: "outerHTML", headers });
}

function isUntouched(control) {
  if (control.type === "checkbox") return control.checked === control.defaultChecked;
  if (control.options) return control.selectedIndex === Math.max(0, [...control.options].findIndex((o) => o.defaultSelected));
  return control.value === control.defaultValue;
}

// A long criterion has more controls than the server takes fields, and it keeps those that are not sent.
document.addEventListener("htmx:configRequest", ({ target, detail }) => {
  if (!target.matches("[data-sends-changes]")) return;
  for (const control of target.querySelectorAll("select, input:not([type=hidden])")) {
    if (isUntouched(control)) detail.formData.delete(control.name);
  }
});
document.addEventListener("input", ({ target }) => (hasTyped ||= !target.closest(".toolbar")));
document.addEventListener("decided", () => page.redraw());
document.addEventListener("click", ({ target }) => target.closest("#newer-results") && page.showNewerResults());
document.addEventListener("htmx:load", ({ target }) => {
  if (target.id === "results") hasTyped = showsUnsent();
  if (target.querySelector("#newer-results") && !hasTyped && !isInField() && !page.isBusy()) page.showNewerResults();
});
document.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (target.matches("form")) target.querySelector(".refusal")?.replaceChildren();
});
