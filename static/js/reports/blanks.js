// What is left for later: blanks, written [like this] or as a choice of [one | another], and sentences that trail off in dots.
import { element } from "../elements.js";
import { start } from "./start.js";

const BLANK = new RegExp(start.blank, "g");
const TRAILING_OFF = new RegExp(start.trailing_off);
const CHOICE = /^\[[^[\]\n]*\|[^[\]\n]*\]$/;
const SENTENCE_END = /(^|\n|[.?!] )$/;
const PLAIN_FIRST_LETTER = /^[a-z](?=[a-z-]*( |$))/; // Not of pH or eGFR.
const SENTENCE = /\S([^\n.?!]|[.?!](?=\S))*[.?!]?/g;
const LEAD_IN = new RegExp(`^${start.lead_in}`, "i");

const capitalised = (text) => text.replace(PLAIN_FIRST_LETTER, (letter) => letter.toUpperCase());
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/** The text between the dots, so one piece more than there are unfinished sentences. */
export const piecesOfOutline = (text) => text.split(TRAILING_OFF);

export const blanksIn = (text) => [...text.matchAll(BLANK)].map(({ 0: blank, index }) => ({ start: index, end: index + blank.length }));

/** The text as nodes, with each blank marked. */
export function marked(text) {
  let cut = 0;
  const nodes = blanksIn(text).flatMap(({ start, end }) => [text.slice(cut, start), element("mark", {}, text.slice(start, (cut = end)))]);
  return [...nodes, text.slice(cut)];
}

/** What a selected blank offers, with a capital if the text `before` it leaves it at the start of a sentence. */
export function optionsOf(selected, before) {
  const options = CHOICE.test(selected) ? selected.slice(1, -1).split("|").map((option) => option.trim()).filter(Boolean) : [];
  return SENTENCE_END.test(before) ? options.map(capitalised) : options;
}

/** A drafted impression has the blanks of the findings. These are its sentence at `place`, as the findings now have it. */
export function asInFindings(findings, impression, place) {
  const { 0: sentence, index: from } = [...impression.matchAll(SENTENCE)].findLast(({ index }) => index <= place);
  if (!/\w/.test(sentence.replace(BLANK, ""))) return []; // A lone blank would fit any sentence.
  const answers = sentence.match(BLANK)?.map((blank) => optionsOf(blank, "").map(literally).join("|") || "[^[\\]]+") ?? [];
  const pattern = sentence.split(BLANK).map((words, number) => literally(words) + `(?:${answers[number] ?? ""})`);
  const isFilled = new RegExp(`^${pattern.join("")}$`, "i");
  const shortened = findings.match(SENTENCE)?.map((each) => each.replace(LEAD_IN, "")) ?? [];
  return shortened.filter((each) => isFilled.test(each)).map((each) => ({ text: capitalised(each), from, to: from + sentence.length }));
}

/** The next (`step` 1) or previous (-1) blank or unwritten section from the caret in `current`, going round. */
export function nextBlank(fields, current, step) {
  const stops = fields.flatMap((field, order) => {
    const { value } = field.textarea;
    const spans = field.suggests && !value.trim() ? [{ start: 0, end: 0 }] : blanksIn(value);
    return spans.map((span) => ({ field, order, ...span }));
  });
  const { selectionStart, selectionEnd } = current.textarea;
  const order = fields.indexOf(current);
  const isBeyond = (stop) => (step > 0 ? stop.start >= selectionEnd : stop.end <= selectionStart) && stop.end > stop.start;
  if (step < 0) stops.reverse();
  return stops.find((stop) => (stop.order === order ? isBeyond(stop) : (stop.order - order) * step > 0)) ?? stops[0];
}
