// A grid of CPUs for each run, by socket and core, on one scale of colour.
import { el } from "./dom.js";
import { percent } from "./format.js";
import { box } from "./pen.js";
import { Plot } from "./plot.js";
import { colour, heat } from "./theme.js";

/** @typedef {import("./compare-runs.js").Cpu} Cpu */
/** @typedef {import("./pen.js").Pen} Pen */

/**
 * A figure for each CPU of both runs.
 * @typedef {object} Figures
 * @property {string[]} titles
 * @property {Cpu[][]} cpus
 * @property {(cpu: Cpu, side: number) => number | null} value null where it is not known
 * @property {(value: number) => string} text
 * @property {number} most the top of the scale
 * @property {boolean} [addsUp] whether a share of the sum means anything
 */

/** @typedef {{cpu: Cpu, side: number, x: number, y: number}} Cell */
/** @typedef {{text: string, x: number, y: number, room: number, isTitle?: boolean}} Label */

const GAP = 8, GUTTER = 32, LINE = 20, LEGEND = 34, LEGEND_WIDTH = 200, NARROW = 640;

/** Those without a place each count as their own. @param {Cpu[]} cpus @param {(cpu: Cpu) => number | null} key */
function groups(cpus, key) {
  /** @type {Map<number | null, Cpu[]>} */
  const found = new Map();
  for (const cpu of cpus.toSorted((a, b) => (key(a) ?? 0) - (key(b) ?? 0))) {
    if (!found.get(key(cpu))?.push(cpu)) found.set(key(cpu), [cpu]);
  }
  return [...found.values()];
}

/** Black or white, whichever reads better on it. @param {string} fill #rrggbb */
function inkOn(fill) {
  const [red, green, blue] = [1, 3, 5].map((at) => parseInt(fill.slice(at, at + 2), 16));
  return 0.299 * red + 0.587 * green + 0.114 * blue > 125 ? "#000000" : "#ffffff";
}

export class CpuGrid {
  /** @param {string} name @param {Figures} figures */
  constructor(name, figures) {
    const count = Math.max(...figures.cpus.map((cpus) => cpus.length));
    this.figures = figures;
    this.cell = count <= 16 ? { width: 112, height: 62 } : count <= 64 ? { width: 62, height: 38 } : { width: 30, height: 22 };
    /** @type {Cell[]} */
    this.cells = [];
    /** @type {Label[]} */
    this.labels = [];
    this.height = 0;
    this.plot = new Plot({ name, height: (width) => this.layOut(width), draw: (pen) => this.draw(pen), tip: (at) => this.tip(at) });
  }

  /** Returns where it ends. @param {Cpu[]} socket @param {number} side @param {number} left @param {number} top @param {number} room */
  layOutSocket(socket, side, left, top, room) {
    const { width, height } = this.cell, isPlaced = socket[0].socket !== null, caption = isPlaced && height > 60 ? LINE : 0;
    let x = left, y = top + (isPlaced ? LINE : 0);
    if (isPlaced) this.labels.push({ text: `Socket ${socket[0].socket}`, x, y: top, room });
    for (const core of groups(socket, (cpu) => cpu.core ?? cpu.cpu)) {
      if (x > left && x + core.length * width > left + room) [x, y] = [left, y + height + caption + GAP];
      if (caption) this.labels.push({ text: `core ${core[0].core}`, x, y: y + height, room: core.length * width });
      core.forEach((cpu, index) => this.cells.push({ cpu, side, x: x + index * width, y }));
      x += core.length * width + GAP;
    }
    return y + height + caption + GAP;
  }

  /** @param {number} width */
  layOut(width) {
    const isStacked = width < NARROW, room = isStacked ? width : (width - GUTTER) / 2;
    let bottom = 0;
    this.cells = [];
    this.labels = [];
    this.figures.cpus.forEach((cpus, side) => {
      const left = isStacked ? 0 : side * (room + GUTTER), top = isStacked ? bottom : 0;
      this.labels.push({ text: this.figures.titles[side], x: left, y: top, room, isTitle: true });
      bottom = Math.max(bottom, groups(cpus, (cpu) => cpu.socket).reduce((y, socket) => this.layOutSocket(socket, side, left, y, room), top + LINE + 2));
    });
    return this.height = bottom + LEGEND;
  }

  /** Its name, its figure, and its share of the run's. @param {Cell} cell @param {number} sum */
  lines({ cpu, side }, sum) {
    const { value, text, addsUp } = this.figures, figure = value(cpu, side);
    return [`CPU ${cpu.cpu}`, figure === null ? "no data" : text(figure), addsUp && figure ? percent(figure / sum) : ""];
  }

  sums() {
    return this.figures.cpus.map((cpus, side) => cpus.reduce((sum, cpu) => sum + (this.figures.value(cpu, side) ?? 0), 0));
  }

  /** @param {Pen} pen @param {Cell} cell @param {string[]} lines */
  drawCell(pen, { cpu, side, x, y }, [name, figure, share]) {
    const { width, height } = this.cell, value = this.figures.value(cpu, side);
    const fill = value === null ? colour("surface") : heat(value / (this.figures.most || 1)), ink = value === null ? colour("muted") : inkOn(fill);
    pen.rect(x, y, width - 1, height, fill, () => `${this.figures.titles[side]}, ${name}: ${figure}`);
    pen.path(box(x + 0.5, y + 0.5, width - 2, height - 1), { stroke: colour("line"), dashed: value === null });
    const shown = height > 60 ? [name, figure, share] : height > 30 ? [name, figure] : [String(cpu.cpu)];
    shown.forEach((text, line) => pen.text(text, x + width / 2, y + height / 2 + 17 * (line - (shown.length - 1) / 2), ink,
      { align: "center", bold: line === 1, room: width - 4 }));
  }

  /** @param {Pen} pen */
  draw(pen) {
    const sums = this.sums(), y = this.height - LEGEND / 2;
    for (const { text, x, y: top, room, isTitle } of this.labels) pen.text(text, x, top + LINE / 2, colour(isTitle ? "text" : "muted"), { bold: isTitle, room });
    for (const cell of this.cells) this.drawCell(pen, cell, this.lines(cell, sums[cell.side]));
    pen.text("0", 0, y, colour("muted"));
    for (let x = 0; x < LEGEND_WIDTH; x += 4) pen.rect(14 + x, y - 5, 4.5, 10, heat(x / (LEGEND_WIDTH - 4)));
    pen.text(`${this.figures.text(this.figures.most)}, for both runs`, LEGEND_WIDTH + 22, y, colour("muted"));
  }

  /** @param {import("./plot.js").Point} at */
  tip(at) {
    const cell = this.cells.find(({ x, y }) => at.x >= x && at.x < x + this.cell.width && at.y >= y && at.y < y + this.cell.height);
    if (!cell) return null;
    const [name, figure, share] = this.lines(cell, this.sums()[cell.side]), { socket, core } = cell.cpu;
    return [el("strong", {}, name), socket !== null && el("span", { class: "place" }, ` socket ${socket}, core ${core}`),
      el("div", {}, figure, share && ` (${share} of this run)`)];
  }
}

/** @param {Cpu[][]} cpus @param {Figures["value"]} value */
export const greatest = (cpus, value) => Math.max(0, ...cpus.flatMap((some, side) => some.map((cpu) => value(cpu, side) ?? 0)));

/** Each CPU's number with its figures before and after. @param {Figures} figures */
export function byCpu({ cpus, value }) {
  /** @type {Map<number, (number | null)[]>} */
  const rows = new Map();
  cpus.forEach((some, side) => some.forEach((cpu) => {
    rows.set(Number(cpu.cpu), (rows.get(Number(cpu.cpu)) ?? [null, null]).with(side, value(cpu, side)));
  }));
  return [...rows].sort((a, b) => a[0] - b[0])
    .map(([cpu, [before, after]]) => ({ cpu, before, after, change: before === null || after === null ? null : after - before }));
}
