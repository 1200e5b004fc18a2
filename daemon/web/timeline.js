// Threads on a timeline, coloured by state. Only the rows on the screen are drawn.
import { AXIS_HEIGHT, TimeScale } from "./axis.js";
import { BLOCKED, RUNNING, STATES } from "./bundle.js";
import { el } from "./dom.js";
import { partyName } from "./findings.js";
import { amount, clock, duration } from "./format.js";
import { statesOfLife } from "./lives.js";
import { STATE_WORDS, frameLabel, stateLines, swatch } from "./parts.js";
import { box, textWidth } from "./pen.js";
import { Plot } from "./plot.js";
import { colour } from "./theme.js";

/** @typedef {import("./lives.js").Life} Life */
/** @typedef {import("./pen.js").Pen} Pen */
/** @typedef {import("./plot.js").Point} Point */
/** @typedef {{life: Life, level: number, isOpen: boolean | null}} Line isOpen is null if nothing is below it */

/**
 * @typedef {object} TimelineOptions
 * @property {(life: Life) => boolean} isSuspect
 * @property {(life: Life) => void} onSelect
 * @property {(life: Life, isOpen: boolean) => void} onFold
 * @property {(from: number, to: number, isStep: boolean) => void} onZoom isStep for a change that Back should undo
 */

const ROW = 20, BAR = 14, LABELS = 320, INDENT = 12, MAX_LEVEL = 10, MIN_SPAN = 10_000, MAX_ARROWS = 150;
const LAYERS = [...STATES, "other", "idle"];

export class Timeline {
  /** @param {import("./bundle.js").Bundle} bundle @param {TimelineOptions} options */
  constructor(bundle, options) {
    this.bundle = bundle;
    this.options = options;
    /** @type {Line[]} */
    this.lines = [];
    /** @type {Life | null} */
    this.selected = null;
    /** @type {{id: number, from: number, to: number}[]} */
    this.criticalPath = [];
    this.from = 0;
    this.to = bundle.length;
    this.speech = el("div", { class: "unseen", "aria-live": "polite" });
    /** @type {Plot} */
    this.plot = new Plot({
      name: "Timeline of threads",
      height: () => AXIS_HEIGHT + this.lines.length * ROW,
      draw: (pen, width, top, bottom) => this.draw(pen, width, top, bottom),
      tip: (at) => this.tip(at),
      click: (at) => this.click(at),
      drag: (a, b) => {
        const [from, to] = this.scale.between(a, b);
        if (to > from) this.zoom(from, to, true);
      },
      drawDrag: (pen, a, b) => this.scale.drawBrush(pen, a, b, this.element.scrollTop, this.element.scrollTop + this.element.clientHeight),
      zoom: (at, factor) => this.magnify(this.scale.time(at.x), factor),
      key: (event) => this.key(event.key),
    });
    this.element = this.plot.element;
    this.element.classList.add("timeline");
    this.element.append(this.speech);
  }

  get scale() {
    return new TimeScale(this.bundle, this.from, this.to, Math.min(LABELS, this.plot.width / 2), this.plot.width);
  }

  /** @param {Partial<Pick<Timeline, "lines" | "selected" | "criticalPath" | "from" | "to">>} changes */
  update(changes) {
    const before = this.selected;
    Object.assign(this, changes);
    this.plot.redraw();
    if (!this.selected || this.selected === before) return;
    const index = this.lines.findIndex(({ life }) => life === this.selected);
    if (index >= 0) this.plot.reveal(index * ROW, AXIS_HEIGHT + (index + 1) * ROW);
    this.speech.textContent = `${this.selected.name} ${this.selected.tid ?? ""}`;
  }

  /** @param {number} from @param {number} to @param {boolean} [isStep] */
  zoom(from, to, isStep = false) {
    const length = Math.min(Math.max(to - from, MIN_SPAN), this.bundle.length), start = Math.min(Math.max(from, 0), this.bundle.length - length);
    this.options.onZoom(start, start + length, isStep);
  }

  /** @param {number} around @param {number} factor */
  magnify(around, factor) {
    this.zoom(around - (around - this.from) * factor, around + (this.to - around) * factor);
  }

  /** @param {Pen} pen @param {number} width @param {number} top @param {number} bottom */
  draw(pen, width, top, bottom) {
    const { scale } = this, last = Math.min((bottom - AXIS_HEIGHT) / ROW, this.lines.length);
    const bins = LAYERS.map(() => new Float64Array(Math.ceil(scale.right - scale.left)));
    /** The middle of each thread's row. */
    const middles = new Map(this.lines.map(({ life }, index) => [life.id, AXIS_HEIGHT + index * ROW + ROW / 2]));
    const chosen = this.selected && middles.get(this.selected.id);

    scale.drawGrid(pen, top + AXIS_HEIGHT, bottom);
    if (chosen) pen.rect(0, chosen - ROW / 2, width, ROW, colour("selected"));
    for (let index = Math.floor(top / ROW); index < last; index++) {
      this.drawLabel(pen, this.lines[index], AXIS_HEIGHT + index * ROW + ROW / 2, scale.left);
      this.drawStates(pen, this.lines[index].life, AXIS_HEIGHT + index * ROW + (ROW + BAR) / 2, scale, bins);
    }
    for (const { id, from, to } of this.criticalPath) {
      const y = middles.get(id);
      if (y && scale.x(to) > scale.x(from)) pen.path(box(scale.x(from), y - BAR / 2 - 1, scale.x(to) - scale.x(from), BAR + 2), { stroke: colour("text"), width: 1.5 });
    }
    if (this.selected && chosen) this.drawWakeUps(pen, this.selected, middles, scale);
    pen.rect(0, top, width, AXIS_HEIGHT, colour("surface"));
    pen.rect(0, top + AXIS_HEIGHT - 1, width, 1, colour("line"));
    pen.text("Thread", 4, top + 10, colour("muted"));
    pen.text(this.bundle.measures[RUNNING] ? "Running" : this.bundle.metric, scale.left - 10, top + 10, colour("muted"), { align: "end", room: scale.left / 2 });
    scale.drawLabels(pen, top);
  }

  /** @param {Pen} pen @param {Line} line @param {number} y @param {number} right */
  drawLabel(pen, { life, level, isOpen }, y, right) {
    const x = 16 + INDENT * Math.min(level, MAX_LEVEL), room = right - 84 - x, isProcess = life.pid === life.tid;
    const name = life.name === life.comm || level ? life.name : `${life.comm}: ${life.name}`, used = textWidth(name, isProcess) + 5;
    if (isOpen !== null) pen.path(isOpen ? `M${x - 12} ${y - 2}h8l-4 5z` : `M${x - 10} ${y - 4}v8l5-4z`, { fill: colour("muted") });
    pen.text(name, x, y, colour("text"), { bold: isProcess, room });
    pen.text(`${life.tid ?? "many"}${isOpen === false ? ` +${life.children.length}` : ""}`, x + used, y, colour("muted"), { room: room - used });
    pen.text(this.bundle.measures[RUNNING] ? duration(statesOfLife(life)[RUNNING]) : amount(life.cost, this.bundle.unit), right - 10, y, colour("muted"), { align: "end" });
    if (!this.options.isSuspect(life)) return;
    pen.path(`M${right - 74} ${y - 6}l6.5 12h-13z`, { fill: colour("warning") });
    pen.path(`M${right - 74} ${y - 2}v4m0 1v1.5`, { stroke: colour("surface"), width: 1.5 });
  }

  /**
   * In each column of pixels the states are stacked by their shares, so a brief one still shows.
   * @param {Pen} pen @param {Life} life @param {number} floor @param {TimeScale} scale @param {Float64Array[]} bins
   */
  drawStates(pen, life, floor, scale, bins) {
    const { bundle } = this, { kind } = bundle.timeline, columns = bins[0].length;
    const heights = new Uint8Array(LAYERS.length), starts = LAYERS.map(() => ({ column: 0, base: 0, height: 0 }));
    pen.rect(scale.x(life.from), floor - BAR / 2, scale.x(life.to) - scale.x(life.from), 1, colour("edge"));
    for (const layer of bins) layer.fill(0);
    for (let row = life.rows.from; row < life.rows.to; row++) {
      const state = bundle.stateOf[kind[row]];
      if (state >= 0 || bundle.counts[kind[row]]) bundle.spread(bins[bundle.isIdle[kind[row]] ? 4 : state < 0 ? 3 : state], row, scale.from, scale.nsPerPixel);
    }
    for (let column = 0; column <= columns; column++) {
      columnHeights(heights, bins, column, scale.nsPerPixel);
      for (let layer = 0, base = 0; layer < LAYERS.length; base += heights[layer++]) {
        const start = starts[layer];
        if (heights[layer] === start.height && (base === start.base || !start.height)) continue;
        if (start.height) pen.rect(scale.left + start.column, floor - start.base - start.height, column - start.column, start.height, colour(LAYERS[layer]));
        starts[layer] = { column, base, height: heights[layer] };
      }
    }
  }

  /** Arrows into the thread, from those that woke it. @param {Pen} pen @param {Life} life @param {Map<number, number>} middles @param {TimeScale} scale */
  drawWakeUps(pen, life, middles, scale) {
    const { time, length, waker } = this.bundle.timeline, to = middles.get(life.id) ?? 0, arrows = [];
    for (let row = life.rows.from; row < life.rows.to; row++) {
      const end = time[row] + length[row], from = middles.get(waker[row]);
      if (from && from !== to && length[row] && end > scale.from && end < scale.to) arrows.push({ x: Math.round(scale.x(end)) + 0.5, from, ns: length[row] });
    }
    for (const { x, from } of arrows.sort((a, b) => b.ns - a.ns).slice(0, MAX_ARROWS)) {
      const way = Math.sign(to - from), tip = to - way * BAR / 4;
      pen.path(`M${x} ${from}V${tip - 4 * way}`, { stroke: colour("text"), opacity: 0.6 });
      pen.path(`M${x} ${tip}l-3 ${-5 * way}h6z${box(x - 1.5, from - 1.5, 3, 3)}`, { fill: colour("text") });
    }
  }

  /** @param {Point} at */
  lineAt({ y }) {
    return y - this.element.scrollTop < AXIS_HEIGHT ? undefined : this.lines[Math.floor((y - AXIS_HEIGHT) / ROW)];
  }

  /** @param {Point} at */
  click(at) {
    const line = this.lineAt(at);
    if (line && line.isOpen !== null && at.x < 16 + INDENT * Math.min(line.level, MAX_LEVEL)) this.options.onFold(line.life, !line.isOpen);
    else if (line) this.options.onSelect(line.life);
  }

  /** The sample nearest to a time, if it is near. @param {Life} life @param {number} at */
  rowAt({ rows }, at) {
    const { time, length, weight, kind } = this.bundle.timeline;
    let best = -1, least = 2 * this.scale.nsPerPixel;
    for (let row = rows.from; row < rows.to; row++) {
      const distance = Math.max(time[row] - at, at - time[row] - length[row], 0);
      if (this.bundle.stateOf[kind[row]] < 0) continue;
      if (best < 0 ? distance <= least + (length[row] ? 0 : weight[row] / 2) : distance < least) [best, least] = [row, distance];
    }
    return best;
  }

  /** @param {Point} at */
  tip(at) {
    const life = this.lineAt(at)?.life, { bundle, scale } = this, { kind, length, weight, stack, cpu, waker_name: waker } = bundle.timeline;
    if (!life) return null;
    const title = el("strong", {}, `${life.name} ${life.tid ?? ""}`), row = at.x < scale.left ? -1 : this.rowAt(life, scale.time(at.x));
    if (row < 0) return [title, ...stateLines(statesOfLife(life)), this.options.isSuspect(life) && el("div", {}, "Its samples differ from these exact times.")];
    const state = bundle.stateOf[kind[row]], frame = bundle.ownFrame(bundle.stack(stack[row])), isIdle = bundle.isIdle[kind[row]];
    return [title, el("div", { class: "place" }, clock(bundle.at(scale.time(at.x)), 6)),
      state >= 0 && el("div", {}, swatch(isIdle ? "idle" : STATES[state], isIdle ? "waiting for work" : STATE_WORDS[state],
        length[row] > 0 && ` for ${duration(weight[row])}`, state === RUNNING && cpu[row] >= 0 && ` on CPU ${cpu[row]}`)),
      frame && el("div", {}, "in ", frameLabel(frame)),
      state === BLOCKED && waker[row] > 0 && el("div", {}, `woken by ${partyName(bundle.strings[waker[row]])}`)];
  }

  /** @param {string} key */
  key(key) {
    const index = this.lines.findIndex(({ life }) => life === this.selected), line = this.lines[index];
    const { from, to } = this, step = (to - from) / 5, { onSelect, onFold } = this.options;
    if ("+=w".includes(key)) this.magnify((from + to) / 2, 0.5);
    else if ("-s".includes(key)) this.magnify((from + to) / 2, 2);
    else if (key === "a") this.zoom(from - step, to - step);
    else if (key === "d") this.zoom(from + step, to + step);
    else if (key === "Escape") this.zoom(0, Infinity, true);
    else if (key === "ArrowDown" || key === "ArrowUp") onSelect((this.lines[index + (key === "ArrowUp" ? -1 : 1)] ?? line ?? this.lines[0]).life);
    else if (line && (key === "ArrowLeft" || key === "ArrowRight")) onFold(line.life, key === "ArrowRight");
    else return false;
    return true;
  }
}

/** Whole pixels that add up to the bar at most. @param {Uint8Array} heights @param {Float64Array[]} bins @param {number} column @param {number} full */
function columnHeights(heights, bins, column, full) {
  let total = 0, room = BAR;
  for (let layer = 0; layer < bins.length; layer++) total += bins[layer][column] ?? 0;
  for (let layer = 0; layer < bins.length; layer++) {
    const value = bins[layer][column] ?? 0, share = LAYERS[layer] === "other" ? 1 : value / Math.max(total, full);
    room -= heights[layer] = value > 0 ? Math.min(Math.max(Math.round(BAR * share), 1), room) : 0;
  }
}
