// Time folded into columns, usually of a second each, so that brief stalls and rhythms stand out.
import { isExported } from "./api.js";
import { AXIS_HEIGHT, TimeScale } from "./axis.js";
import { el } from "./dom.js";
import { amount, clock, duration } from "./format.js";
import { box } from "./pen.js";
import { Plot } from "./plot.js";
import { go } from "./state.js";
import { colour, heat } from "./theme.js";

/** @typedef {import("./plot.js").Point} Point */

const COLUMN_LENGTHS = [1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 6e10, 6e11, 36e11, 864e11];
const MAX_COLUMNS = 600, MIN_COLUMNS = 12, MAX_ROWS = 50, HEIGHT = 200, LEFT = 170, SHADES = 32;

/** A second whenever that gives a fair number of columns. @param {number} length */
function columnLength(length) {
  const fitting = COLUMN_LENGTHS.filter((ns) => length / ns <= MAX_COLUMNS);
  return fitting.findLast((ns) => ns <= 1e9 && length / ns >= MIN_COLUMNS) ?? fitting[0] ?? length / MAX_COLUMNS;
}

/** @param {import("./bundle.js").Bundle} bundle */
export function heatMap(bundle) {
  const grain = Math.max(bundle.report.timeline_slot_ns ?? 0, bundle.report.window.resolution ?? 0, 1);
  const column = columnLength(bundle.length), columns = Math.ceil(bundle.length / column);
  const rows = [MAX_ROWS, 20, 10, 5, 2].find((number) => column / number >= 0.9 * grain) ?? 1, step = column / rows;
  const cells = new Float64Array(Math.ceil(bundle.length / step)), rowHeight = HEIGHT / rows;
  bundle.timeline.kind.forEach((kind, row) => bundle.counts[kind] && bundle.spread(cells, row, 0, step));
  const most = cells.reduce((a, b) => Math.max(a, b), 0);
  const scale = () => new TimeScale(bundle, 0, columns * column, LEFT, plot.width);
  const columnX = (/** @type {number} */ index) => Math.round(LEFT + index * (plot.width - LEFT) / columns);

  /** @param {Point} at */
  function cellAt({ x, y }) {
    const row = Math.min(Math.max(Math.floor((y - AXIS_HEIGHT) / rowHeight), 0), rows - 1);
    return Math.min(Math.min(Math.floor(scale().time(x) / column), columns - 1) * rows + row, cells.length - 1);
  }

  /** @param {number} first @param {number} last cells of one column */
  function area(first, last) {
    const index = Math.floor(first / rows);
    return /** @type {const} */ ([columnX(index), AXIS_HEIGHT + first % rows * rowHeight, columnX(index + 1) - columnX(index), (last - first + 1) * rowHeight]);
  }

  /** @param {Point} a @param {Point} b */
  const cellsBetween = (a, b) => [cellAt(a), cellAt(b)].sort((first, second) => first - second);

  /** @param {import("./pen.js").Pen} pen */
  function drawKey(pen) {
    pen.text("0", LEFT - 6, AXIS_HEIGHT + 6, colour("muted"), { align: "end" });
    pen.text(`+${duration(column)}`, LEFT - 6, AXIS_HEIGHT + HEIGHT - 6, colour("muted"), { align: "end" });
    pen.text(`In each ${duration(step)}`, 0, AXIS_HEIGHT + 6, colour("text"), { bold: true });
    for (let shade = 0; shade < SHADES; shade++) pen.rect(0, AXIS_HEIGHT + 22 + 3 * shade, 12, 3, heat(1 - shade / (SHADES - 1)));
    pen.text(amount(most, bundle.unit), 18, AXIS_HEIGHT + 28, colour("muted"));
    pen.text("0", 18, AXIS_HEIGHT + 16 + 3 * SHADES, colour("muted"));
  }

  /** @type {Plot} */
  const plot = new Plot({
    name: "Heat map",
    height: () => AXIS_HEIGHT + HEIGHT,
    draw(pen) {
      const shades = Array.from({ length: SHADES + 1 }, (_, shade) => heat(shade / SHADES));
      scale().drawLabels(pen, 0);
      cells.forEach((value, cell) => pen.rect(...area(cell, cell), shades[Math.ceil(SHADES * value / most) || 0]));
      drawKey(pen);
    },
    tip: (at) => at.x >= LEFT && [el("strong", {}, amount(cells[cellAt(at)], bundle.unit)),
      el("div", { class: "place" }, `${duration(step)} from ${clock(bundle.at(cellAt(at) * step))}`)],
    ...(!isExported && {
      drag(a, b) {
        const [first, last] = cellsBetween(a, b);
        go(bundle.range(first * step, (last + 1) * step));
      },
      drawDrag(pen, a, b) {
        const [first, last] = cellsBetween(a, b), parts = [];
        for (let cell = first; cell <= last; cell += rows - cell % rows) parts.push(box(...area(cell, Math.min(cell + rows - 1 - cell % rows, last))));
        pen.path(parts.join(""), { fill: colour("accent"), opacity: 0.5 });
      },
    }),
  });
  return plot;
}
