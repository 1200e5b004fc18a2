// Parallel coordinates: a line for each CPU through its figure before, after, and the change.
import { byCpu } from "./compare-grid.js";
import { SIDES, signed } from "./compare-runs.js";
import { el } from "./dom.js";
import { Plot } from "./plot.js";
import { colour } from "./theme.js";

/** @typedef {import("./pen.js").Pen} Pen */

const HEIGHT = 280, TOP = 44, BOTTOM = HEIGHT - 26, LEFT = 40, RIGHT = 140, LABEL_HEIGHT = 14, REACH = 12, MAX_LABELS = 12;

/** @param {string} name @param {import("./compare-grid.js").Figures} figures */
export function parallel(name, figures) {
  const { most, text } = figures, rows = byCpu(figures), widest = Math.max(0, ...rows.map(({ change }) => Math.abs(change ?? 0)));
  const ranges = [[0, most], [0, most], [-widest, widest]];
  const xOf = (/** @type {number} */ axis) => LEFT + axis * (plot.width - LEFT - RIGHT) / 2;
  const lines = rows.map((row) => ({
    ...row,
    ys: [row.before, row.after, row.change].map((value, axis) => {
      const [low, high] = ranges[axis];
      return value === null ? null : BOTTOM - (BOTTOM - TOP) * (high > low ? (value - low) / (high - low) : 0.5);
    }),
  }));
  /** @type {typeof lines[0] | undefined} */
  let hovered;

  /** @param {Pen} pen */
  function drawAxes(pen) {
    [...SIDES, "Change"].forEach((title, axis) => {
      const [low, high] = ranges[axis].map((value) => axis < 2 ? text(value) : signed(value, text)), x = Math.round(xOf(axis));
      pen.rect(x, TOP, 1, BOTTOM - TOP, colour("edge"));
      pen.text(title, x, 10, colour("text"), { align: "center", bold: true });
      pen.text(high, x, TOP - 14, colour("muted"), { align: "center" });
      pen.text(low, x, BOTTOM + 15, colour("muted"), { align: "center" });
    });
    pen.rect(xOf(2) - 5, (TOP + BOTTOM) / 2, 11, 1, colour("edge"));
  }

  /** @param {Pen} pen @param {typeof lines[0]} line */
  function drawLine(pen, line) {
    const stroke = colour(!line.change ? "edge" : line.change > 0 ? "more-ink" : "less-ink"), opacity = hovered && hovered !== line ? 0.2 : 0.9;
    const points = line.ys.flatMap((y, axis) => y === null ? [] : [`${xOf(axis)} ${y}`]);
    if (!points.length) return;
    pen.path(`M${points.join("L")}`, { stroke, opacity, width: line === hovered ? 3 : lines.length > 32 ? 1 : 2 });
    pen.path(points.map((point) => `M${point}m-3 0a3 3 0 1 0 7 0a3 3 0 1 0-7 0`).join(""), { fill: stroke, opacity });
  }

  /** Those that changed most, moved apart where they would overlap. @param {Pen} pen */
  function drawLabels(pen) {
    const named = lines.filter(({ change }) => change !== null).sort((a, b) => Math.abs(b.change ?? 0) - Math.abs(a.change ?? 0))
      .slice(0, MAX_LABELS).sort((a, b) => (b.change ?? 0) - (a.change ?? 0));
    let y = 0;
    named.forEach(({ cpu, change, ys }, index) => {
      y = Math.min(Math.max(ys[2] ?? 0, y + LABEL_HEIGHT), BOTTOM - (named.length - 1 - index) * LABEL_HEIGHT);
      pen.text(`CPU ${cpu}: ${signed(change ?? 0, text)}`, xOf(2) + 12, y, colour("text"), { room: RIGHT - 12 });
    });
  }

  /** @param {import("./plot.js").Point} at */
  function nearest({ x, y }) {
    const along = Math.min(Math.max((x - LEFT) / (xOf(1) - LEFT), 0), 2), axis = along < 1 ? 0 : 1;
    const distance = (/** @type {typeof lines[0]} */ { ys }) => {
      const [from, to] = [ys[axis], ys[axis + 1]];
      return from === null || to === null ? HEIGHT : Math.abs(from + (to - from) * (along - axis) - y);
    };
    return lines.filter((line) => distance(line) < REACH).sort((a, b) => distance(a) - distance(b))[0];
  }

  /** @param {typeof hovered} line */
  function hover(line) {
    hovered = line;
    plot.paint();
    return line && [el("strong", {}, `CPU ${line.cpu}`), ...[line.before, line.after].map((value, side) =>
      el("div", {}, `${SIDES[side]}: ${value === null ? "no data" : text(value)}`))];
  }

  /** @type {Plot} */
  const plot = new Plot({
    name, height: () => HEIGHT, tip: (at) => hover(nearest(at)),
    draw(pen) {
      drawAxes(pen);
      for (const line of lines) drawLine(pen, line);
      drawLabels(pen);
    },
  });
  plot.canvas.addEventListener("pointerleave", () => hover(undefined));
  return plot;
}
