// What the film and trace viewers share: their place on the page, their keys, and the analysis's marks.
import { isFree, isTyping } from "../page.js";

export const viewer = document.getElementById("viewer");
export const part = (name) => viewer.querySelector(`[data-${name}]`);
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** `act(event)` gets keys pressed on a stage or on nothing, and returns false for one that it does not want. */
export function onStageKey(act) {
  document.addEventListener("keydown", (event) => {
    if (isFree(event) && event.target.matches("body, main, .stage, [role=slider]") && act(event) !== false) event.preventDefault();
  });
}

/** Page Up and Page Down work in the editor too, so that one can look on while typing. */
export function onPageKey(turn) {
  document.addEventListener("keydown", (event) => {
    const step = { PageUp: -1, PageDown: 1 }[event.key];
    if (!step || !isFree(event) || event.shiftKey) return;
    event.preventDefault();
    turn(step);
  });
}

/** F6 goes to the stage that `current()` gives, and back to where one was writing. */
export function onFocusKey(current) {
  let writingIn = null;
  document.addEventListener("focusin", (event) => isTyping(event) && event.target.closest(".report") && (writingIn = event.target));
  document.addEventListener("keydown", (event) => {
    if (event.key !== "F6" || !isFree(event)) return;
    event.preventDefault();
    (event.target === current() ? (writingIn ?? document.querySelector("textarea[name=findings], #finished .report")) : current())?.focus();
  });
}

/** Calls `use` with what the analysis draws over the study, and again when an analysis arrives. */
export function onMarks(use) {
  const load = async () => {
    const response = await fetch(viewer.dataset.marksUrl).catch(() => null);
    if (response?.ok && !response.redirected) use(await response.json());
  };
  document.addEventListener("htmx:load", (event) => event.target.matches(".analysis[data-is-ready]") && load());
  load();
}

/** Clicks anywhere on the page, such as in the analysis panel, on an element with this data attribute. */
export function onClickOf(name, act) {
  document.addEventListener("click", (event) => {
    const link = event.target.closest(`[data-${name}]`);
    if (link) act(link.getAttribute(`data-${name}`));
  });
}

export function choose(select, index) {
  select.selectedIndex = (index + select.length) % select.length;
  select.dispatchEvent(new Event("change"));
}

// A key steps through a list without moving the focus into it.
onClickOf("cycles", (name) => part(name).length && choose(part(name), part(name).selectedIndex + 1));
// Using the mouse leaves the caret in the report, so that the next words typed go there.
document.addEventListener("mousedown", (event) => {
  if (event.target.closest("#viewer :is(button, .film, .overview), [data-go-to], [data-show-heat]")) event.preventDefault();
});
