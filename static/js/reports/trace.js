// The EEG viewer: a page of trace at a time, with its montage, filters, sensitivity and place in the recording.
import { Stage } from "./canvas.js";
import { Overview } from "./trace-overview.js";
import { CHANNELS_AT_ONCE, clock, legibleSensitivity, paintPage } from "./trace-painting.js";
import { Places, labelOf } from "./trace-places.js";
import { clamp, onClickOf, onFocusKey, onMarks, onPageKey, onStageKey, part, viewer } from "./viewer.js";

const SENSITIVITIES = [1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 200]; // µV/mm
const [LEAD_IN_SECONDS, SEIZURE_LEAD_IN_SECONDS] = [2, 7];

let page = null;
let start = 0;
let events = [];
let sensitivity = SENSITIVITIES.indexOf(7);
const stage = new Stage(viewer.querySelector(".stage"), (context, width, height) => {
  if (!page) return;
  const isOnPage = ({ start_seconds: from, seconds }) => from < page.start + recording.page_seconds && from + seconds > page.start;
  const choices = { sensitivity: SENSITIVITIES[sensitivity], firstChannel: Number(part("channels").value) };
  paintPage(context, width, height, { ...page, ...choices, recording, events: events.filter(isOnPage) });
});
const recording = await stage.load(viewer.dataset.recordingUrl, (response) => response.json());
const overview = recording && new Overview(part("overview"), recording, (seconds) => turnTo(seconds - recording.page_seconds / 2));

async function turnTo(seconds) {
  const asked = (start = Math.floor(clamp(seconds, 0, Math.ceil(recording.seconds - recording.page_seconds))));
  overview.set({ start });
  const query = new URLSearchParams([["start", start], ...["montage", "low", "high"].map((name) => [name, part(name).value])]);
  for (const hz of part("notch").value.match(/\d+/g) ?? []) query.append("notch", hz);
  const loaded = await stage.load(`${viewer.dataset.traceUrl}?${query}`, (response) => response.json());
  if (!loaded) return;
  if (loaded.montage !== page?.montage) listChannelGroups(loaded.labels.length);
  if (!page) fitSensitivity(loaded);
  page = { ...loaded, start: asked };
  part("time").value = `${clock(asked)} / ${clock(recording.seconds)}`;
  stage.redraw();
}

function listChannelGroups(count) {
  const firsts = Array.from({ length: Math.ceil(count / CHANNELS_AT_ONCE) }, (_, group) => group * CHANNELS_AT_ONCE);
  const name = (first) => `Channels ${first + 1}–${Math.min(first + CHANNELS_AT_ONCE, count)} of ${count}`;
  part("channels").replaceChildren(...firsts.map((first) => new Option(name(first), first)));
  part("channels").hidden = firsts.length === 1;
}

/** The usual 7 µV/mm, unless channels would run into each other, as they do on a small screen. */
function fitSensitivity(firstPage) {
  const needed = legibleSensitivity(firstPage, stage.root.clientHeight);
  changeSensitivity(SENSITIVITIES.slice(sensitivity).filter((each) => each < needed).length);
}

function changeSensitivity(step) {
  sensitivity = clamp(sensitivity + step, 0, SENSITIVITIES.length - 1);
  part("sensitivity").value = `${SENSITIVITIES[sensitivity]} µV/mm`;
  stage.redraw();
}

function onKey(event) {
  const stride = event.shiftKey ? 1 : recording.page_seconds;
  const act = {
    ArrowLeft: () => turnTo(start - stride),
    ArrowRight: () => turnTo(start + stride),
    ArrowUp: () => changeSensitivity(-1),
    ArrowDown: () => changeSensitivity(1),
    Home: () => turnTo(0),
    End: () => turnTo(Infinity),
  }[event.key];
  return act ? act() : false;
}

function listen() {
  const turnPage = (pages) => turnTo(start + pages * recording.page_seconds);
  // A state, such as the posterior rhythm, fills the page; a brief event or a seizure is shown with what led up to it.
  const leadIn = ({ seconds, ink }) => (ink === "bad" ? SEIZURE_LEAD_IN_SECONDS : ink === "warn" && seconds >= recording.page_seconds ? 0 : LEAD_IN_SECONDS);
  const places = new Places(recording, (place) => turnTo(place.start - leadIn(place)), () => start);
  overview.set({ places: places.all });
  onMarks((marks) => {
    events = (marks.events ?? []).map((event) => ({ ...event, label: labelOf(event.anchor) }));
    places.list(events);
    overview.set({ places: places.all });
    if (marks.spectrogram) overview.showSpectrogram(marks.spectrogram);
    stage.redraw();
  });
  onStageKey(onKey);
  onPageKey(turnPage);
  onFocusKey(() => stage.root);
  onClickOf("go-to", (anchor) => places.show(anchor));
  part("previous").addEventListener("click", () => turnPage(-1));
  part("next").addEventListener("click", () => turnPage(1));
  part("larger").addEventListener("click", () => changeSensitivity(-1));
  part("smaller").addEventListener("click", () => changeSensitivity(1));
  for (const name of ["montage", "low", "high", "notch"]) part(name).addEventListener("change", () => turnTo(start));
  part("channels").addEventListener("change", () => stage.redraw());
}

if (recording) {
  part("montage").append(...recording.montages.map((name) => new Option(name[0].toUpperCase() + name.slice(1), name)));
  changeSensitivity(0);
  listen();
  turnTo(0);
}
