// Draws the cells with Plotly. Labels and patients are HTML around it, so that they stay in view while it scrolls.
import { colour } from "../page.js";

const COLUMN_WIDTH = { least: 26, most: 60 };
const MORE_FOR_NAMES = 140;
const ROOM_FOR_HOVER = { width: 360, height: 200 }; // Plotly drops a label that is larger than its plot.
const MAX_HOVER_CHARACTERS = 360;

/** Plotly reads a little HTML in its text, and criteria are full of "<". */
const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function wrapped(text) {
  const short = text.length > MAX_HOVER_CHARACTERS ? `${text.slice(0, MAX_HOVER_CHARACTERS)}…` : text;
  return (short.replace(/\s+/g, " ").match(/.{1,52}(?:\s|$)|.{52}/g) ?? []).map(escaped).join("<br>");
}

const token = (name) => name.replace("_", "-");

const VIEWS = {
  standings(looks) {
    const values = Object.keys(looks).map(Number).sort((a, b) => a - b);
    const inks = Object.fromEntries(values.map((value) => [value, colour(`on-${token(looks[value].name)}`)]));
    return {
      scale: {
        zmin: values[0],
        zmax: values.at(-1),
        colorscale: values.map((value, step) => [step / (values.length - 1), colour(token(looks[value].name))]),
      },
      fontSize: 11.5,
      value: (row, column) => row.standings[column.index],
      text: (value, isFlagged) => looks[value].glyph + (isFlagged === undefined ? "" : isFlagged ? "⚑" : "*"),
      ink: (value) => inks[value],
    };
  },
  attention() {
    const [faint, strong] = [colour("on-attention-low"), colour("on-attention-high")];
    return {
      scale: { zmin: 0, zmax: 1, colorscale: [[0, colour("attention-low")], [1, colour("attention-high")]] },
      fontSize: 10,
      value: (row, column) => row.attention[column.index],
      text: (value) => value.toFixed(2).replace(/^0/, "").replace("1.00", "1"),
      ink: (value) => (value > 0.6 ? strong : faint),
    };
  },
};

export class Heatmap {
  constructor(sheet, drawing) {
    Object.assign(this, drawing, { sheet, plot: sheet.querySelector(".plot") });
    this.hoverTexts = this.columns.map((column) => wrapped(`${column.code}  ${column.text}`));
  }

  #pixels(property) {
    return parseFloat(getComputedStyle(this.sheet).getPropertyValue(property));
  }

  #measure() {
    const gap = this.#pixels("--group-gap");
    this.sheet.style.removeProperty("--spare");
    const taken = this.sheet.querySelector("table").offsetWidth + this.#pixels("--overhang");
    const fitting = (this.sheet.clientWidth - taken - gap * this.columns.at(-1).group) / this.columns.length;
    this.width = Math.max(COLUMN_WIDTH.least, Math.min(COLUMN_WIDTH.most, Math.floor(fitting)));
    this.height = this.#pixels("--row");
    this.lefts = this.columns.map((column, place) => place * this.width + column.group * gap);
    this.sheet.style.setProperty("--column", `${this.width}px`);
    const spare = (Math.floor(fitting) - COLUMN_WIDTH.most) * this.columns.length;
    this.sheet.style.setProperty("--spare", `${Math.max(0, Math.min(MORE_FOR_NAMES, spare))}px`);
  }

  /** Where a cell lies within the plot, in pixels. */
  box({ row, column }) {
    return { left: this.lefts[column], top: row * this.height, width: this.width, height: this.height };
  }

  cellAt({ clientX, clientY }) {
    const { left, top } = this.plot.getBoundingClientRect();
    const column = this.lefts.findIndex((start) => clientX - left >= start && clientX - left < start + this.width);
    const row = Math.floor((clientY - top) / this.height);
    return column >= 0 && row in this.rows ? { row, column } : null;
  }

  describe({ row, column }) {
    const { standings, attention, overrides } = this.rows[row];
    const { index } = this.columns[column];
    const override = index in overrides ? ` by ${overrides[index] ? "a flagged" : "an"} override` : "";
    return `${this.looks[standings[index]].label}${override} · attention ${attention[index].toFixed(2)}`;
  }

  /** A trace for each group of criteria. The axes are in pixels, which keeps cells in line with the HTML. */
  #cells(view) {
    const groups = Map.groupBy(this.columns.keys(), (place) => this.columns[place].group);
    return [...groups.values()].map((places) => ({
      type: "heatmap",
      x: [...places.map((place) => this.lefts[place]), this.lefts[places.at(-1)] + this.width],
      y: Array.from({ length: this.rows.length + 1 }, (_, edge) => edge * this.height),
      z: this.rows.map((row) => places.map((place) => view.value(row, this.columns[place]))),
      hovertext: this.rows.map(({ name }, row) =>
        places.map((column) => `${escaped(name)}<br>${this.hoverTexts[column]}<br>${this.describe({ row, column })}`),
      ),
      hoverinfo: "text",
      xgap: 2,
      ygap: 2,
      showscale: false,
      ...view.scale,
    }));
  }

  #glyphs(view) {
    const values = this.rows.flatMap((row) => this.columns.map((column) => view.value(row, column)));
    return {
      type: "scatter",
      mode: "text",
      x: this.rows.flatMap(() => this.lefts.map((left) => left + this.width / 2)),
      y: this.rows.flatMap((_, row) => this.columns.map(() => (row + 0.5) * this.height)),
      text: this.rows.flatMap((row) =>
        this.columns.map((column) => view.text(view.value(row, column), row.overrides[column.index])),
      ),
      textfont: { size: view.fontSize, color: values.map(view.ink) },
      hoverinfo: "skip",
    };
  }

  #overrideOutlines() {
    const line = { color: colour("text"), width: 1, dash: "2px,2px" };
    return this.rows.flatMap(({ overrides }, row) =>
      [...this.columns.keys()]
        .filter((column) => this.columns[column].index in overrides)
        .map((column) => this.box({ row, column }))
        .map(({ left, top, width, height }) => ({ type: "rect", x0: left + 1.5, x1: left + width - 1.5, y0: top + 1.5, y1: top + height - 1.5, line })),
    );
  }

  draw(viewName) {
    this.#measure();
    const view = VIEWS[viewName](this.looks);
    const width = Math.max(ROOM_FOR_HOVER.width, this.lefts.at(-1) + this.width);
    const height = Math.max(ROOM_FOR_HOVER.height, this.rows.length * this.height);
    const family = getComputedStyle(this.sheet).fontFamily;
    const axis = { visible: false, fixedrange: true };
    const layout = {
      width,
      height,
      margin: { l: 0, r: 0, t: 0, b: 0 },
      xaxis: { ...axis, range: [0, width] },
      yaxis: { ...axis, range: [height, 0] },
      font: { family },
      paper_bgcolor: "rgba(0,0,0,0)",
      plot_bgcolor: "rgba(0,0,0,0)",
      shapes: viewName === "standings" ? this.#overrideOutlines() : [],
      showlegend: false,
      dragmode: false,
      hoverlabel: {
        align: "left",
        bgcolor: colour("surface"),
        bordercolor: colour("line-strong"),
        font: { family, size: 12, color: colour("text") },
      },
    };
    return Plotly.react(this.plot, [...this.#cells(view), this.#glyphs(view)], layout, { displayModeBar: false });
  }
}
