// Draws one page of EEG as neurologists expect it: negative up, a line each second, and a scale bar.
import { colour } from "../page.js";

export const CHANNELS_AT_ONCE = 32;
const PIXELS_PER_MM = 96 / 25.4;
const MARGIN = { top: 22, right: 34, bottom: 24 };
const SCALE_BARS = [10, 20, 50, 100, 200, 500, 1000, 2000, 5000]; // µV
const FONT = "11px Inter, system-ui, sans-serif";
const CHAINED = ["bipolar", "transverse"];
const BRIEF_SECONDS = 4;
const NEWER_NAMES = { T3: "T7", T4: "T8", T5: "P7", T6: "P8" };
const HEART = /E[CK]G/i;

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

export function paintPage(context, width, height, page) {
  context.font = FONT;
  context.textBaseline = "middle";
  const channels = channelsOf(page);
  const left = 16 + Math.max(...channels.map(({ label }) => context.measureText(label).width));
  const plot = { left, right: width - MARGIN.right, top: MARGIN.top, bottom: height - MARGIN.bottom };
  plot.pixelsPerSecond = (plot.right - left) / page.recording.page_seconds;
  plot.x = (seconds) => Math.max(left, Math.min(plot.right, left + (seconds - page.start) * plot.pixelsPerSecond));
  paintTime(context, plot, page);
  paintEvents(context, plot, page, channels);
  paintChannels(context, plot, page, channels);
  paintAnnotations(context, plot, page);
  paintScaleBar(context, plot, page);
}

/** The µV/mm at which a typical channel stays clear of its neighbours' baselines nine tenths of the time. */
export function legibleSensitivity(page, height) {
  const channels = channelsOf({ ...page, firstChannel: 0 });
  const quantile = (values, share) => Float32Array.from(values).sort()[Math.floor(share * values.length)] ?? 0;
  const reach = ({ samples }) => quantile(samples.filter((sample) => sample !== null).map(Math.abs), 0.9);
  const typical = quantile(channels.filter(({ hasOwnScale }) => !hasOwnScale).map(reach), 0.5);
  return (typical * PIXELS_PER_MM) / (0.7 * rowHeightIn(height - MARGIN.top - MARGIN.bottom, channels));
}

const rowHeightIn = (height, channels) => height / (channels.at(-1).row + 0.8);

/** `row` leaves a space between bipolar chains. The scale bar does not apply to a channel with its own scale. */
function channelsOf({ labels, microvolts, calibrated, montage, firstChannel }) {
  let row = 0;
  return labels.slice(firstChannel, firstChannel + CHANNELS_AT_ONCE).map((name, place) => {
    const number = firstChannel + place;
    const startsChain = CHAINED.includes(montage) && place && name.split("-")[0] !== labels[number - 1].split("-")[1];
    const isHeart = HEART.test(name);
    const note = calibrated[number] ? "" : " (uncalibrated)";
    row += startsChain ? 1.45 : 1;
    return { label: name + note, samples: microvolts[number], row, isHeart, hasOwnScale: isHeart || !calibrated[number] };
  });
}

function line(context, stroke, ...points) {
  context.strokeStyle = stroke;
  context.beginPath();
  for (const [x, y] of points) context.lineTo(Math.round(x) + 0.5, Math.round(y) + 0.5);
  context.stroke();
}

function paintTime(context, { x, top, bottom }, { start, recording }) {
  const [grid, muted, sunken] = ["line", "muted", "sunken"].map(colour);
  for (const [from, to, text] of [...recording.gaps.map((gap) => [...gap, "Not recorded"]), [recording.seconds, Infinity, "End"]]) {
    context.fillStyle = sunken;
    context.fillRect(x(from), top, x(to) - x(from), bottom - top);
    context.fillStyle = muted;
    if (x(to) - x(from) > 80) context.fillText(text, x(from) + 6, top + 12);
  }
  for (let second = start; second <= start + recording.page_seconds; second++) {
    line(context, grid, [x(second), top], [x(second), bottom + 4]);
    if (second < start + recording.page_seconds) context.fillText(clock(second), x(second) + 3, bottom + 12);
  }
}

function paintChannels(context, plot, { rate_hz, sensitivity }, channels) {
  const [ink, heart] = ["text", "bad"].map(colour);
  const rowHeight = rowHeightIn(plot.bottom - plot.top, channels);
  for (const { label, samples, row, isHeart, hasOwnScale } of channels) {
    const baseline = plot.top + row * rowHeight;
    const peak = samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), Number.EPSILON);
    const gain = hasOwnScale ? Math.min(rowHeight * 0.7, 60) / peak : PIXELS_PER_MM / sensitivity;
    context.strokeStyle = context.fillStyle = isHeart ? heart : ink;
    context.fillText(label, 8, baseline);
    context.save();
    context.clip(new Path2D(`M ${plot.left} ${plot.top} H ${plot.right} V ${plot.bottom} H ${plot.left}`));
    Object.assign(context, { lineWidth: 0.85, lineJoin: "round" });
    context.beginPath();
    samples.forEach((sample, at) => {
      // A canvas counts downwards, so EEG is negative up. Every sample is drawn, so no spike is thinned away.
      const point = [plot.left + (at / rate_hz) * plot.pixelsPerSecond, baseline + sample * (isHeart ? -gain : gain)];
      if (sample !== null) samples[at - 1] === null ? context.moveTo(...point) : context.lineTo(...point);
    });
    context.stroke();
    context.restore();
  }
}

/** What the analysis found is shaded behind its channels, or behind them all if it is brief and has none on show. */
function paintEvents(context, { x, top, bottom }, { events }, channels) {
  const rowHeight = rowHeightIn(bottom - top, channels);
  context.fillStyle = colour("warn-soft");
  for (const { start_seconds: from, seconds, channels: electrodes } of events) {
    const names = electrodes.map((name) => new RegExp(`\\b(${name}|${NEWER_NAMES[name] ?? name})\\b`, "i"));
    const own = channels.filter(({ label }) => names.some((name) => name.test(label)));
    const bands = own.map(({ row }) => [top + (row - 0.5) * rowHeight, rowHeight]);
    if (!own.length && seconds < BRIEF_SECONDS) bands.push([top, bottom - top]);
    for (const [y, height] of bands) context.fillRect(x(from), y, x(from + seconds) - x(from), height);
  }
}

/** The recording's own notes, and in another colour the analysis's, each event named once a page. */
function paintAnnotations(context, { x, top, bottom }, { annotations, events }) {
  const [accent, warn] = ["accent", "warn"].map(colour);
  const firsts = new Set(Object.values(Object.groupBy(events, ({ anchor }) => anchor)).map(([first]) => first));
  const notes = [
    ...annotations.map((note) => [note.onset_seconds, note.duration_seconds, note.text, accent]),
    ...events.map((event) => [event.start_seconds, event.seconds, firsts.has(event) ? event.label : "", warn]),
  ];
  let clearFrom = 0;
  for (const [onset, duration, text, ink] of notes.sort(([one], [other]) => one - other)) {
    context.fillStyle = ink;
    if (ink === accent) line(context, ink, [x(onset), top - 16], [x(onset), bottom]);
    context.fillRect(x(onset), top - 2, x(onset + duration) - x(onset), 2);
    const from = Math.max(x(onset) + 5, clearFrom);
    context.fillText(text, from, top - 10);
    if (text) clearFrom = from + context.measureText(text).width + 10;
  }
}

function paintScaleBar(context, { right, bottom }, { sensitivity }) {
  const pixelsOf = (microvolts) => (microvolts / sensitivity) * PIXELS_PER_MM;
  const microvolts = SCALE_BARS.find((candidate) => pixelsOf(candidate) >= 24);
  const [accent, x, top] = [colour("accent"), right + MARGIN.right / 2, bottom - pixelsOf(microvolts)];
  line(context, accent, [x - 4, top], [x + 4, top], [x, top], [x, bottom], [x - 4, bottom], [x + 4, bottom]);
  Object.assign(context, { fillStyle: accent, textAlign: "center" });
  context.fillText(microvolts, x, top - 22);
  context.fillText("µV", x, top - 10);
}
