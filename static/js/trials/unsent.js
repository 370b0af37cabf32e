// Saving one form redraws them all, so what was typed in the others is kept here and put back.
// A form's address names its patient and criterion, so text never turns up under another.

const FORM = "form[data-keeps-text]";
const TEXT = "textarea, [type=text]";
const unsent = new Map();

const addressOf = (form) => form.getAttribute("hx-post");

export function restoreUnsent(root) {
  for (const form of root.querySelectorAll(FORM)) {
    const values = unsent.get(addressOf(form));
    if (!values) continue;
    // If someone has set another status meanwhile, the old choice would undo theirs when the note is saved.
    const isOutdated = form.elements.was && form.elements.was.value !== values.get("was");
    for (const { name } of form.querySelectorAll(isOutdated ? TEXT : `${TEXT}, select, [type=radio]`)) form.elements[name].value = values.get(name);
    form.closest("details")?.toggleAttribute("open", true);
  }
}

export const showsUnsent = () => [...document.querySelectorAll(FORM)].some((form) => unsent.has(addressOf(form)));

document.addEventListener("input", ({ target: { form } }) => {
  if (!form?.matches(FORM)) return;
  const { value, defaultValue } = form.querySelector(TEXT);
  value === defaultValue ? unsent.delete(addressOf(form)) : unsent.set(addressOf(form), new FormData(form));
});
document.addEventListener("htmx:beforeSend", ({ target: form, detail: { xhr } }) => {
  // Not on the form's own events, which go unheard if it has been redrawn meanwhile.
  if (form.matches(FORM)) xhr.addEventListener("readystatechange", () => xhr.status === 204 && unsent.delete(addressOf(form)));
});
document.addEventListener("htmx:afterSwap", ({ target }) => restoreUnsent(target));
