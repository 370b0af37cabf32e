// Says whether the draft is saved and suggestions are coming, and if not, why not and what to do.
import { editor, part } from "./start.js";

const KEPT = "Your text is kept in this tab, so leave it open.";
const BADGES = { saved: ["Saved", "good"], unsaved: ["Saving…", ""], offline: ["Not saved", "warn"] };
const ADVICE = {
  offline: `The server cannot be reached. ${KEPT} It is saved as soon as the server answers.`,
  "disk-full": `The server's disk is full: tell an administrator. ${KEPT} It is saved as soon as there is room.`,
  refused: `The server refused this draft. ${KEPT} Undo your last change, or copy the text and reload the page.`,
};
const SUGGESTING = {
  connecting: "Starting suggestions…",
  ready: "",
  offline: "Suggestions are reconnecting…",
  "disk-full": "No suggestions: the disk is full",
};

/** Writes only what has changed, or a screen reader would hear it again at each retry. */
function say(name, text) {
  if (part(name).textContent !== text) part(name).textContent = text;
}

export function showSaving({ state, theirs, revision }, fields) {
  const [text, tone] = state === "saved" && !revision ? ["Not started", ""] : (BADGES[state] ?? ["Not saved", "bad"]);
  say("save-state", text);
  say("advice", ADVICE[state] ?? "");
  part("save-state").className = `badge ${tone}`;
  part("advice").className = `notice ${tone}`;
  part("conflict").hidden = state !== "conflict";
  if (state === "conflict") showConflict(theirs, fields);
}

function showConflict(theirs, fields) {
  part("conflict-who").textContent = theirs.signed_at
    ? `${theirs.signed_by} has signed this report, so your text cannot be saved.`
    : `${theirs.saved_by} saved another version, perhaps in another tab.`;
  const written = fields.filter(({ section }) => theirs[section]);
  part("conflict-text").textContent = written.map(({ label, section }) => `${label}: ${theirs[section]}`).join("\n");
  part("keep-mine").hidden = Boolean(theirs.signed_at);
}

export function showSuggesting(status) {
  editor.dataset.suggestions = status;
  say("socket-state", SUGGESTING[status]);
}
