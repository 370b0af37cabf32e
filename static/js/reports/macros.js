// The clinician's own passages, offered when a full stop and the start of a name are typed.

const CALL = /(?<=^|\s)\.([\w-]{0,30})$/;
const MAX_OFFERED = 6;

export class Macros {
  #macros = [];

  constructor(url, modality) {
    const load = async () => {
      const response = await fetch(url).catch(() => null);
      if (response?.ok) this.#macros = (await response.json()).filter((macro) => !macro.modality || macro.modality === modality);
    };
    load();
    addEventListener("focus", load); // They are edited in another tab.
  }

  /** Each replaces the call, which ends at the caret. */
  choicesFor(before) {
    const call = CALL.exec(before.slice(-40));
    const fitting = call ? this.#macros.filter(({ name }) => name.startsWith(call[1].toLowerCase())) : [];
    return fitting.slice(0, MAX_OFFERED).map(({ name, text }) => ({ text, note: `.${name}`, from: before.length - call[0].length }));
  }
}
