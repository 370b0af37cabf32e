// The report editor: joins the sections, anchors, suggestions, autosave and signing of one study.
import { showError } from "../page.js";
import { AnchorPicker } from "./anchors.js";
import { Autosave } from "./autosave.js";
import { blanksIn, nextBlank, piecesOfOutline } from "./blanks.js";
import { patient } from "./edition.js";
import { GhostField } from "./ghost.js";
import { Macros } from "./macros.js";
import { ProposalDialog } from "./proposal.js";
import "./shortcuts.js";
import { SigningDialog } from "./signing.js";
import { SuggestionSocket } from "./socket.js";
import { editor, part, start } from "./start.js";
import { showSaving, showSuggesting } from "./status.js";

const WATCH_MS = 500;

const { report, personal } = start;

const socket = new SuggestionSocket(editor.dataset.socketUrl, Number(editor.dataset.study));
const macros = new Macros(editor.dataset.macrosUrl, editor.dataset.modality);
const fields = [...editor.querySelectorAll(".ghost-field")].map((root) => new GhostField(root, { ask, macros, read }));
const anchors = new AnchorPicker(document.getElementById("anchors"), () => {
  autosave.changed();
  askAgain();
});
const autosave = new Autosave({ ...editor.dataset, report, read, write });
const signing = new SigningDialog(document.getElementById("signing"), { autosave, returned: goTo });
const proposal = new ProposalDialog(document.getElementById("proposal"), { fields, read, accepted, discarded: goTo });
let current = fields.find(({ textarea }) => textarea === document.activeElement) ?? fields.find(({ suggests }) => suggests);
let lastSeen;

function read() {
  // A paste can bring a NUL or half an emoji, for which the server would refuse the whole draft.
  const storable = (text) => text.toWellFormed().replaceAll("\0", " ");
  const sections = fields.map(({ section, textarea }) => [section, storable(textarea.value)]);
  return { ...Object.fromEntries(sections), anchors: anchors.chosen.map(storable) };
}

function write(draft) {
  for (const field of fields) field.textarea.value = draft[field.section];
  anchors.show(draft.anchors);
  lastSeen = JSON.stringify(read());
  showUnwritten();
  askAgain();
}

function noticeChange() {
  if (lastSeen === (lastSeen = JSON.stringify(read()))) return;
  for (const field of fields) if (field.isOutOfDate) field.refresh();
  showUnwritten();
  autosave.changed();
  document.dispatchEvent(new Event("session:activity"));
}

/** What was typed about one patient's past is not brought back under another. */
function forThisPatient(kept) {
  if (!kept.patient || kept.patient === patient) return kept;
  showError("This study is now under another patient. Your text is back, less its history and comparison.");
  return { ...kept, ...Object.fromEntries(personal.map((section) => [section, report[section]])) };
}

function ask(field) {
  const asked = field.state;
  const { findings, impression, anchors } = read();
  // The server counts characters, where a browser counts UTF-16 units.
  const caret = [...asked.value.slice(0, asked.caret)].length;
  socket.ask({ findings, impression, anchors, section: field.section, caret }, (answer) => field.offer(asked, answer));
}

function askAgain() {
  for (const field of fields) {
    field.withdraw();
    field.refresh();
  }
}

/** To a place that the server gave in characters, or back to the section last used. */
function goTo(place) {
  if (!place) return current.textarea.focus();
  const field = fields.find(({ section }) => section === place.section);
  const units = (characters) => [...field.textarea.value].slice(0, characters).join("").length;
  field.select(units(place.start), units(place.end));
}

function visitBlank(step) {
  const stop = nextBlank(fields, current, step);
  stop?.field.select(stop.start, stop.end);
}

function visitSection(step) {
  const field = fields.at((fields.indexOf(current) + step) % fields.length);
  field.select(field.textarea.value.length);
}

function accepted(changes) {
  for (const [field, text] of changes) field.replace(0, field.textarea.value.length, text);
  const [field] = changes.find(([, text]) => blanksIn(text).length) ?? changes.find(([{ suggests }]) => suggests) ?? changes[0];
  const [blank] = blanksIn(field.textarea.value);
  field.select(blank?.start ?? field.textarea.value.length, blank?.end);
}

function showUnwritten() {
  const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
  const { length } = fields.flatMap(({ textarea }) => blanksIn(textarea.value));
  Object.assign(part("blanks"), { hidden: !length, textContent: `${counted(length, "blank")} · F2` });
  const begun = piecesOfOutline(read().findings).length - 1;
  const draft = editor.querySelector("[data-propose=report]");
  draft.classList.toggle("is-due", begun > 0);
  draft.firstChild.data = draft.dataset.keyLabel = begun ? `Finish ${counted(begun, "sentence")}` : "Draft from anchors";
}

function noticeSaving() {
  showSaving(autosave, fields);
  if (autosave.state === "signed-out") document.dispatchEvent(new Event("session:changed"));
}

function noticeSuggesting() {
  showSuggesting(socket.status);
  if (socket.status === "ready") askAgain();
}

// The browser would cut an overlong paste short without a word.
editor.addEventListener("paste", (event) => {
  const { value, selectionStart, selectionEnd, maxLength } = event.target;
  if (value.length - (selectionEnd - selectionStart) + event.clipboardData.getData("text").length > maxLength) {
    event.preventDefault();
    showError(`Nothing was pasted: this field holds ${maxLength.toLocaleString()} characters at most.`);
  }
});
editor.addEventListener("input", noticeChange);
setInterval(noticeChange, WATCH_MS); // Some dictation software sets the text without any event.
editor.addEventListener("focusin", ({ target }) => (current = fields.find(({ textarea }) => textarea === target) ?? current));
// Clicking a chip leaves the caret where it was.
editor.addEventListener("mousedown", (event) => event.target.closest(".chip, summary") && event.preventDefault());
for (const button of editor.querySelectorAll("[data-propose]")) {
  button.addEventListener("click", () => proposal.open(button.dataset.propose, button.dataset.keyLabel));
}
autosave.addEventListener("state", noticeSaving);
socket.addEventListener("status", noticeSuggesting);
part("sign").addEventListener("click", () => signing.advance());
part("blanks").addEventListener("click", () => visitBlank(1));
part("keep-mine").addEventListener("click", () => {
  autosave.keepMine();
  goTo();
});
part("take-theirs").addEventListener("click", () => {
  autosave.takeTheirs();
  autosave.theirs.signed_at ? location.reload() : goTo();
});
document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isCommand = event.ctrlKey || event.metaKey;
  const step = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (event.defaultPrevented || event.isComposing || autosave.state === "outdated" || document.querySelector("dialog[open]:not(#signing)")) return;
  if (key === "Enter" && isCommand) autosave.state === "conflict" ? part("conflict-text").focus() : signing.advance();
  else if (signing.dialog.open) return;
  else if (key === "F2") visitBlank(event.shiftKey ? -1 : 1);
  else if (target === anchors.input && (key === "Escape" || (step && isCommand))) goTo();
  else if (step && isCommand && !event.shiftKey && target.matches("textarea")) visitSection(step);
  else return;
  event.preventDefault();
});

// The focus is on a button or a field, so a long preview would not scroll by itself.
for (const { dialog } of [signing, proposal]) {
  dialog.addEventListener("keydown", (event) => {
    const [step, preview] = [{ PageUp: -1, PageDown: 1 }[event.key], dialog.querySelector(".preview")];
    if (!step || !preview) return;
    event.preventDefault();
    preview.scrollBy(0, 0.8 * step * preview.clientHeight);
  });
}

// The sections start empty, so whatever they hold was typed or dictated while this script was loading.
const typedEarly = fields.map(({ textarea }) => textarea.value);
write(report);
autosave.restore(forThisPatient);
fields.forEach(({ textarea }, index) => (textarea.value = [textarea.value, typedEarly[index]].filter(Boolean).join(" ")));
noticeChange();
noticeSaving();
noticeSuggesting();
current.select(current.textarea.value.length);
