// Keeps a trial's page current: it redraws after a decision, and when new results come and nobody is at work on it.

const results = () => document.getElementById("results");
let hasTyped = false;

/** Another script of the page may replace these. */
export const page = {
  isBusy: () => false,
  redraw: () => redrawFrom(location.href),
  showNewerResults: () => location.reload(),
};

export function redrawFrom(url) {
  return htmx.ajax("GET", url, { target: results(), select: "#results", swap: "outerHTML" });
}

document.addEventListener("input", ({ target }) => (hasTyped ||= !target.closest(".toolbar")));
document.addEventListener("decided", () => page.redraw());
document.addEventListener("click", ({ target }) => target.closest("#newer-results") && page.showNewerResults());
document.addEventListener("htmx:load", ({ target }) => {
  if (target.id === "results") hasTyped = false;
  if (target.querySelector("#newer-results") && !hasTyped && !page.isBusy()) page.showNewerResults();
});
document.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (target.matches("form")) target.querySelector(".refusal")?.replaceChildren();
});
document.addEventListener(
  "toggle",
  ({ target }) => target.matches(".inline-form[open]") && target.querySelector("[type=text]").focus(),
  { capture: true },
);
