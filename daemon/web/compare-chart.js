// A figure over time for both runs, each from its own start.
import { SIDES, slotText } from "./compare-runs.js";
import { el } from "./dom.js";
import { duration } from "./format.js";
import { textWidth } from "./pen.js";
import { Plot } from "./plot.js";
import { colour } from "./theme.js";

/** @typedef {import("./pen.js").Pen} Pen */

/**
 * @typedef {object} Chart
 * @property {string} name
 * @property {string[]} titles
 * @property {(number | null)[][]} series for each run its slots; null leaves a gap
 * @property {number} slotNs
 * @property {(value: number) => string} text
 * @property {number} height
 * @property {() => number} [marked] a slot
 * @property {(slot: number) => void} [choose]
 */

export const CHART_LEFT = 64;
const TOP = 28, AXIS = 20, TICK_SPACING = 90;
/** The dashes tell the runs apart without colour. */
const style = (/** @type {number} */ side) => ({ stroke: colour(side ? "accent" : "muted"), width: 2, dashed: !side });

/** @param {Pen} pen @param {string[]} titles */
function drawKey(pen, titles) {
  let x = CHART_LEFT;
  titles.forEach((title, side) => {
    pen.path(`M${x} 9h18`, style(side));
    pen.text(title, x + 24, 9, colour("text"));
    x += textWidth(title) + 48;
  });
}

/** @param {Chart} chart */
export function runChart({ name, titles, series, slotNs, text, height, marked, choose }) {
  const slots = Math.max(...series.map((values) => values.length)), most = Math.max(0, ...series.flat().map(Number));
  const bottom = height - AXIS, step = () => (plot.width - CHART_LEFT) / slots;
  const xOf = (/** @type {number} */ slot) => CHART_LEFT + slot * step();
  const yOf = (/** @type {number} */ value) => bottom - (bottom - TOP) * value / (most || 1);
  const slotAt = (/** @type {number} */ x) => Math.min(Math.max(Math.floor((x - CHART_LEFT) / step()), 0), slots - 1);

  /** @param {Pen} pen @param {number} width */
  function drawAxes(pen, width) {
    for (const value of most ? [0, most / 2, most] : [0]) {
      pen.rect(CHART_LEFT, Math.round(yOf(value)), width - CHART_LEFT, 1, colour(value ? "grid" : "line"));
      pen.text(text(value), CHART_LEFT - 8, yOf(value), colour("muted"), { align: "end" });
    }
    const every = [1, 2, 5, 10, 20].find((count) => count * step() >= TICK_SPACING) ?? 50;
    for (let slot = 0; xOf(slot) < width - 30; slot += every) pen.text(duration(slot * slotNs), xOf(slot), bottom + 12, colour("muted"), { align: "center" });
  }

  /** @type {Plot} */
  const plot = new Plot({
    name, height: () => height, click: ({ x }) => choose?.(slotAt(x)),
    draw(pen, width) {
      if (marked) pen.rect(xOf(marked()), TOP - 4, step(), bottom - TOP + 4, colour("selected"));
      drawAxes(pen, width);
      drawKey(pen, titles);
      series.forEach((values, side) => pen.path(values.map((value, slot) => value === null ? "" :
        `${(values[slot - 1] ?? null) === null ? `M${xOf(slot)} ` : "V"}${yOf(value)}H${xOf(slot + 1)}`).join(""), style(side)));
    },
    tip: ({ x }) => [el("strong", {}, slotText(slotAt(x), slotNs)), ...series.map((values, side) => {
      const value = values[slotAt(x)];
      return el("div", {}, `${SIDES[side]}: ${value === undefined ? "over" : value === null ? "no data" : text(value)}`);
    })],
  });
  return plot;
}
