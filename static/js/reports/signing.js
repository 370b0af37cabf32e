// The last look before signing. The server draws it from the saved draft, so it shows exactly what would be signed.
import { showError } from "../page.js";
import { confirmEdition } from "./edition.js";

export class SigningDialog {
  #isOpening = false;

  /** `returned(place)` is told where the writer wants to be: a concern's { section, start, end }, or nothing. */
  constructor(dialog, { autosave, returned }) {
    Object.assign(this, { dialog, autosave });
    const goBack = (event, place = dialog.querySelector("[data-section]")) => {
      event.preventDefault();
      dialog.close();
      returned(place?.dataset);
    };
    dialog.addEventListener("cancel", goBack);
    dialog.addEventListener("click", (event) => event.target.matches("[data-section]") && goBack(event, event.target));
    dialog.addEventListener("change", ({ target }) => target.name === "despite_warnings" && dialog.querySelector("[name=told]")?.focus());
    // A held key must not confirm the signature that it has just asked for.
    dialog.addEventListener("keydown", (event) => event.key === "Enter" && event.repeat && event.preventDefault());
    dialog.addEventListener("submit", (event) => {
      if (event.submitter?.formMethod === "dialog") return goBack(event);
      // A second press of Enter would be refused, and read as though the first had been.
      if (dialog.ariaBusy) event.preventDefault();
      dialog.ariaBusy = true;
    });
  }

  /** Opens the dialog or, if it is open, presses its main button. */
  async advance() {
    if (this.dialog.open) return this.dialog.querySelector(".primary").click();
    if (this.#isOpening) return;
    this.#isOpening = true;
    await this.#open().finally(() => (this.#isOpening = false));
  }

  async #open() {
    const { dialog, autosave } = this;
    if (!(await autosave.save())) return showError("The draft is not saved, so it cannot be signed yet.");
    const response = await fetch(dialog.dataset.url, { redirect: "error" }).catch(() => null);
    if (!response?.ok) return showError("The report could not be checked. Reload the page, and sign in again if you are asked.");
    dialog.innerHTML = await response.text();
    const { edition, revision, told, despite_warnings: warnings } = dialog.querySelector("form").elements;
    if (!confirmEdition(Number(edition.value))) return;
    if (Number(revision.value) !== autosave.revision || !autosave.isClean) {
      autosave.catchUp();
      return showError("The draft changed just now. Read it, then sign.");
    }
    dialog.ariaBusy = null;
    dialog.showModal();
    if (!warnings) told?.focus();
  }
}
