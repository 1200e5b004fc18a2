// The answer of /api/v1/samples, made easy to read.
import { hash, instant, parseInstant } from "./format.js";

/** @typedef {import("./types.js").Columns} Columns */
/** @typedef {import("./types.js").Frame} Frame */

/**
 * A function, whatever its lines; or a process, at the top of a tree.
 * @typedef {object} Func
 * @property {number} id unique within one bundle
 * @property {string} name
 * @property {string} module its home()
 * @property {"code" | "kernel" | "managed" | "marker" | "process"} kind
 * @property {number} hash the same in any bundle
 */

export const STATES = ["running", "runnable", "blocked"];
export const [RUNNING, RUNNABLE, BLOCKED] = [0, 1, 2];
const [KERNEL, INLINED, MARKER, MANAGED] = [1, 2, 8, 16];

/** What makes two functions the same. @param {string} name @param {string | null} module null for a process */
export const identity = (name, module) => `${module ?? "\0"}\0${name}`;

/** A function's module, or its source if another has its name. @param {Frame} frame */
export const home = (frame) => frame.defined_in ?? frame.module ?? "";

/** Each column comes as one string of numbers. An exported page's answer may be done already. @param {import("./types.js").SamplesReport} report */
export function unpacked(report) {
  for (const table of [report.samples, report.timeline ?? {}, report.frames, report.stacks, report.threads]) {
    for (const [name, column] of Object.entries(table)) if (!Array.isArray(column)) table[name] = JSON.parse(`[${column}]`);
  }
  return report;
}

export class Bundle {
  /**
   * @param {import("./types.js").SamplesReport} report
   * @param {import("./types.js").Report} header the totals for the metric that is wanted
   * @param {boolean} showsIdle
   */
  constructor(report, header, showsIdle) {
    this.report = report;
    this.header = header;
    this.metric = header.metric;
    this.unit = header.unit;
    this.showsIdle = showsIdle;
    this.start = parseInstant(report.window.start);
    /** Like all times here, in nanoseconds from the start. */
    this.length = this.offset(report.window.end);
    this.strings = report.strings;
    /** By thread, then time. */
    this.samples = report.samples;
    /** Like the samples, but finer in time if those are merged, and then without stacks. */
    this.timeline = report.timeline ?? report.samples;
    this.size = this.samples.weight.length;
    /** For each kind of sample: its index in STATES, or -1. */
    this.stateOf = report.kinds.map((kind) => STATES.indexOf(kind.state ?? ""));
    this.isIdle = report.kinds.map((kind) => kind.idle);
    /** For each kind of sample: whether it counts, under the metric and the choice about idle waits. */
    this.counts = this.kindsOf(this.metric);
    this.hasTimes = report.has_times;
    /** For each of STATES: whether the source says anything of it. A file of cycles has none. */
    this.measures = [report.states.cpu_ns, report.states.runnable_ns, report.states.blocked_ns].map((ns) => ns !== null);
    /** @type {Map<string, Func>} */
    this.functions = new Map();
    /** @type {Func[]} */
    this.frameFunctions = [];
  }

  /** @param {string} metric */
  kindsOf(metric) {
    return this.report.kinds.map((kind) => kind.metrics.includes(metric) && (this.showsIdle || !kind.idle));
  }

  /** @param {string} text an instant from a report */
  offset(text) {
    return Number(parseInstant(text) - this.start);
  }

  /** Whether nothing was captured in this part of the window. @param {number} from @param {number} to */
  isGap(from, to) {
    return this.report.window.gaps.some(({ start, end }) => this.offset(start) <= from && Math.min(to, this.length) <= this.offset(end));
  }

  /** Unix nanoseconds. @param {number} offset */
  at(offset) {
    return this.start + BigInt(Math.round(offset));
  }

  /** The parameters that select this part of the window. @param {number} from @param {number} to */
  range(from, to) {
    const grain = to - from > 1e8 ? 1_000_000n : 1000n;
    const [since, until] = [this.at(from), this.at(to) + grain].map((ns) => instant(ns - ns % grain));
    return { since, until };
  }

  /** @param {number} thread an index into `threads` @param {string} label */
  label(thread, label) {
    const value = this.report.threads[label][thread];
    return label === "pid" || label === "tid" ? String(value || "") : this.strings[value];
  }

  /** @param {string} name @param {string} module @param {Func["kind"]} kind */
  intern(name, module, kind) {
    const key = identity(name, kind === "process" ? null : module);
    let func = this.functions.get(key);
    if (!func) this.functions.set(key, func = { id: this.functions.size, name, module, kind, hash: hash(key) });
    return func;
  }

  /** @param {number} frame */
  functionOf(frame) {
    const { function: name, module, defined_in: source, flags } = this.report.frames;
    return this.frameFunctions[frame] ??= this.intern(this.strings[name[frame]], this.strings[source[frame] || module[frame]],
      flags[frame] & MARKER ? "marker" : flags[frame] & KERNEL ? "kernel" : flags[frame] & MANAGED ? "managed" : "code");
  }

  /** @param {number} thread */
  processOf(thread) {
    return this.intern(this.label(thread, "comm"), "", "process");
  }

  /** @param {number} index @returns {Frame} */
  frame(index) {
    const { function: name, module, file, line, defined_in: source, flags } = this.report.frames;
    return {
      function: this.strings[name[index]], module: this.strings[module[index]] || null,
      file: this.strings[file[index]] || null, line: line[index] || null, kernel: !!(flags[index] & KERNEL),
      inlined: !!(flags[index] & INLINED), managed: !!(flags[index] & MANAGED), defined_in: this.strings[source[index]] || undefined,
    };
  }

  /** The deepest frame that is neither the kernel's nor the C library's, if there is one. @param {Frame[]} frames */
  ownFrame(frames) {
    const user = frames.filter((frame) => !frame.kernel);
    return user.findLast(({ module }) => !this.report.c_libraries.includes(module ?? "")) ?? user.at(-1) ?? frames.at(-1);
  }

  /** Its frames' indexes, outermost first. @param {number} stack */
  framesOf(stack) {
    const { parent, frame } = this.report.stacks, frames = [];
    for (let at = stack; at; at = parent[at]) frames.push(frame[at]);
    return frames.reverse();
  }

  /** Outermost first. @param {number} stack */
  stack(stack) {
    return this.framesOf(stack).map((frame) => this.frame(frame));
  }

  /** Each thread's rows of a table, by the thread's id. @param {Columns} table */
  rowsByThread(table) {
    /** @type {Map<number, {from: number, to: number}>} */
    const ranges = new Map();
    const ids = this.report.threads.id, { thread } = table;
    for (let from = 0, to = 0; from < thread.length; from = to) {
      while (to < thread.length && ids[thread[to]] === ids[thread[from]]) to++;
      ranges.set(ids[thread[from]], { from, to });
    }
    return ranges;
  }

  /**
   * Adds a row of the timeline to equal bins of time. A sample of one instant stands for the time
   * around it.
   * @param {Float64Array} bins @param {number} row @param {number} start of the first bin @param {number} step
   */
  spread(bins, row, start, step) {
    const { time, length, weight, kind } = this.timeline;
    const reach = length[row] || this.stateOf[kind[row]] < 0 ? 0 : weight[row] / 2;
    const from = (time[row] - reach - start) / step, to = (time[row] + length[row] + reach - start) / step;
    if (to === from && from >= 0 && from < bins.length) bins[Math.floor(from)] += weight[row];
    for (let bin = Math.max(Math.floor(from), 0); from < to && bin < Math.min(to, bins.length); bin++) {
      bins[bin] += weight[row] * (Math.min(bin + 1, to) - Math.max(bin, from)) / (to - from);
    }
  }
}
