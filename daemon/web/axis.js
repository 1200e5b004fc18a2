// Time along the top of a plot.
import { clock, day, duration, hasDate } from "./format.js";
import { box, textWidth } from "./pen.js";
import { colour } from "./theme.js";

/** @typedef {import("./pen.js").Pen} Pen */

export const AXIS_HEIGHT = 22;
const TICK_SPACING = 110, SECOND = 1e9, DAY = 86400 * SECOND;
const STEPS = [
  ...[1e3, 1e4, 1e5, 1e6, 1e7, 1e8].flatMap((ns) => [ns, 2 * ns, 5 * ns]),
  ...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400, 604800].map((seconds) => seconds * SECOND),
];

/** Maps from..to of a bundle's time to left..right. */
export class TimeScale {
  /** @param {import("./bundle.js").Bundle} bundle @param {number} from @param {number} to @param {number} left @param {number} right */
  constructor(bundle, from, to, left, right) {
    this.bundle = bundle;
    this.from = from;
    this.to = to;
    this.left = left;
    this.right = Math.max(right, left + 1);
    this.nsPerPixel = (to - from) / (this.right - left);
  }

  /** Kept within the plot. @param {number} time */
  x(time) {
    return Math.min(Math.max(this.left + (time - this.from) / this.nsPerPixel, this.left), this.right);
  }

  /** @param {number} x */
  time(x) {
    return Math.min(Math.max(this.from + (x - this.left) * this.nsPerPixel, this.from), this.to);
  }

  /** At round local times. */
  ticks() {
    const step = STEPS.find((ns) => ns >= TICK_SPACING * this.nsPerPixel) ?? 30 * DAY, start = this.bundle.at(this.from);
    const zone = !hasDate(start) ? 0n : BigInt(new Date(Number(start / 1_000_000n)).getTimezoneOffset() * 60 * SECOND), ticks = [];
    for (let time = this.from + step - Number((start - zone) % BigInt(step)); time < this.to; time += step) {
      const ns = this.bundle.at(time), text = clock(ns, Math.max(9 - Math.floor(Math.log10(step)), 0));
      ticks.push({ x: Math.round(this.x(time)), text: step < 60 * SECOND || !hasDate(ns) ? text : text === "00:00:00" ? day(ns) : text.slice(0, 5) });
    }
    return ticks;
  }

  /** @param {Pen} pen @param {number} top */
  drawLabels(pen, top) {
    for (const { x, text } of this.ticks()) {
      pen.rect(x, top + 4, 1, AXIS_HEIGHT - 4, colour("line"));
      if (x + 4 + textWidth(text) < this.right) pen.text(text, x + 4, top + 10, colour("muted"));
    }
  }

  /** The ticks' lines, and the times when nothing was captured. @param {Pen} pen @param {number} top @param {number} bottom */
  drawGrid(pen, top, bottom) {
    for (const gap of this.bundle.report.window.gaps) {
      const [from, to] = [gap.start, gap.end].map((text) => this.x(this.bundle.offset(text)));
      pen.rect(from, top, to - from, bottom - top, colour("page"));
      if (to - from > 110) pen.text("not captured", (from + to) / 2, top + 14, colour("muted"), { align: "center" });
    }
    for (const { x } of this.ticks()) pen.rect(x, top, 1, bottom - top, colour("grid"));
  }

  /** The times between two points, in order. @param {{x: number}} a @param {{x: number}} b */
  between(a, b) {
    return [this.time(Math.min(a.x, b.x)), this.time(Math.max(a.x, b.x))];
  }

  /** @param {Pen} pen @param {{x: number}} a @param {{x: number}} b @param {number} top @param {number} bottom */
  drawBrush(pen, a, b, top, bottom) {
    const [from, to] = this.between(a, b), left = this.x(from), width = this.x(to) - left;
    pen.path(box(left, top, width, bottom - top), { fill: colour("accent"), opacity: 0.18 });
    pen.path(`M${left} ${top}V${bottom}M${left + width} ${top}V${bottom}`, { stroke: colour("accent") });
    pen.rect(left + width / 2 - 32, top, 64, AXIS_HEIGHT - 2, colour("accent"));
    pen.text(duration(to - from), left + width / 2, top + 10, colour("surface"), { align: "center", bold: true });
  }
}
