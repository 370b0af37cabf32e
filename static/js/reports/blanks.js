// What is left for later: blanks, written [like this] or as a choice of [one | another], and sentences that trail off in dots.
import { element } from "../elements.js";
import { start } from "./start.js";

const BLANK = new RegExp(start.blank, "g");
const TRAILING_OFF = new RegExp(start.trailing_off);
const CHOICE = /^\[[^[\]\n]*\|[^[\]\n]*\]$/;
const SENTENCE_END = /(^|\n|[.?!] )$/;
const PLAIN_FIRST_LETTER = /^[a-z](?=[a-z-]*( |$))/; // Not of pH or eGFR.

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
  return SENTENCE_END.test(before) ? options.map((option) => option.replace(PLAIN_FIRST_LETTER, (letter) => letter.toUpperCase())) : options;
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
