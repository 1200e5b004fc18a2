// The spawn tree on a timeline, and the thread that is selected in it.
import { ALL_THREADS, isExported } from "./api.js";
import { boundCheckbox, boundChoice, boundInput } from "./bound.js";
import { BLOCKED, RUNNABLE, RUNNING, STATES } from "./bundle.js";
import { matcher } from "./calltree.js";
import { button, card, el, empty, failure, fill } from "./dom.js";
import { searchField } from "./flametools.js";
import { count, counted, duration } from "./format.js";
import { lacksRuns } from "./lacks.js";
import { exactStates, gatherLives, mismatch, statesOfLife } from "./lives.js";
import { STATE_WORDS, sum, swatch } from "./parts.js";
import { adjust, get, go, watch } from "./state.js";
import { otherNotes, reasons } from "./summary.js";
import { threadPanel } from "./thread.js";
import { Timeline } from "./timeline.js";

/** @typedef {import("./lives.js").Life} Life */
/** @typedef {import("./timeline.js").Line} Line */
/** @typedef {import("./types.js").ThreadsReport} ThreadsReport */

const DEFAULT_TOLERANCE = 50;

/** Where no time was measured, its cost. @param {Life} life */
const demand = (life) => sum(statesOfLife(life)) ? statesOfLife(life)[RUNNING] + statesOfLife(life)[RUNNABLE] : life.cost;

/** The busiest families come first: on a whole host, most threads only sleep. @param {Life[]} lives @param {Set<Life>} folded */
function treeLines(lives, folded) {
  const family = new Map(lives.map((life) => [life, demand(life)]));
  for (const life of lives.toReversed()) if (life.parent) family.set(life.parent, (family.get(life.parent) ?? 0) + (family.get(life) ?? 0));
  const waiting = lives.filter(({ parent }) => !parent).sort((a, b) => (family.get(b) ?? 0) - (family.get(a) ?? 0)).map((life) => ({ life, level: 0 })).reverse();
  /** @type {Line[]} */
  const lines = [];
  for (let next; (next = waiting.pop());) {
    const { life, level } = next;
    lines.push({ life, level, isOpen: life.children.length ? !folded.has(life) : null });
    for (const child of folded.has(life) ? [] : life.children.toReversed()) waiting.push({ life: child, level: level + 1 });
  }
  return lines;
}

class ThreadsView {
  /** @param {import("./views.js").Context} context @param {Map<number, Life>} lives @param {ThreadsReport} report */
  constructor(context, lives, report) {
    const { bundle, signal } = context;
    this.context = context;
    this.lives = lives;
    /** @type {Set<Life>} */
    this.folded = new Set();
    this.showing = new AbortController();
    this.panel = el("div");
    this.zoomTools = el("span", { class: "tools" });
    this.trouble = el("div");
    this.report = report;
    this.notes = el("div");
    this.timeline = new Timeline(bundle, {
      isSuspect: (life) => !!this.doubt(life),
      onSelect: (life) => adjust({ thread: String(life.id), part: null }),
      onFold: (life, isOpen) => {
        this.folded[isOpen ? "delete" : "add"](life);
        this.list();
      },
      // In Unix time, so that it means the same in another window.
      onZoom: (from, to, isStep) => (isStep ? go : adjust)({ span: to - from < bundle.length ? `${bundle.at(from)}-${bundle.at(to)}` : null }),
    });
    this.element = el("div", { class: "column" }, card(counted(lives.size, "thread"), this.tools(), this.notes, this.trouble, this.timeline.element, this.footer(report.omitted ?? 0)), this.panel);
    /** @type {[string[], () => void][]} */
    const parts = [[["sort", "find"], () => this.list()], [["span"], () => this.zoom()], [["thread", "tolerance"], () => this.select()], [["critical"], () => this.markPath()]];
    for (const [names, update] of parts) {
      watch(names, signal, update);
      update();
    }
    signal.addEventListener("abort", () => this.showing.abort());
  }

  tools() {
    return [this.zoomTools, searchField("find", "Search threads"),
      boundChoice("Order of threads", [["", "Spawn tree"], ["busy", "Busiest first"], ["life", "Longest-lived first"]], "sort"),
      boundCheckbox("Critical path", "critical", { title: "The chain of threads that decided when the command ended" }),
      this.timeline.plot.saveButton()];
  }

  /** @param {number} omitted */
  footer(omitted) {
    const tolerance = boundInput("tolerance", "change", { type: "number", min: 0, max: 999 }, String(DEFAULT_TOLERANCE));
    const { measures } = this.context.bundle, hasWaits = measures[BLOCKED];
    return el("footer", {}, STATES.map((name, state) => measures[state] && swatch(name, STATE_WORDS[state])), hasWaits && swatch("idle", "waiting for work"),
      el("span", { class: "place" }, "Drag to zoom.", hasWaits && " Arrows show who woke the selected thread.", omitted > 0 && ` The ${count(omitted)} least busy threads are left out.`),
      [...this.lives.values()].some(exactStates) && el("label", { class: "field" }, el("span", {}, "Warn if samples are off by"), tolerance, el("span", {}, "%")));
  }

  /** @param {Life} life */
  doubt(life) {
    return mismatch(life, Number(get("tolerance") || DEFAULT_TOLERANCE) / 100, this.context.bundle.report.window.resolution ?? 0);
  }

  list() {
    const all = [...this.lives.values()], matches = matcher(get("find"));
    const found = all.filter(({ name, comm, tid, pid, account }) => !matches || [name, comm, tid, pid, account?.argv?.join(" ") ?? ""].some((text) => matches({ name: String(text) })));
    if (get("sort")) found.sort(get("sort") === "life" ? (a, b) => b.to - b.from - (a.to - a.from) : (a, b) => demand(b) - demand(a));
    this.timeline.update({ lines: matches || get("sort") ? found.map((life) => ({ life, level: 0, isOpen: null })) : treeLines(all, this.folded) });
    fill(this.trouble, !found.length && empty("No thread has such a name, id or arguments"));
  }

  zoom() {
    const { bundle } = this.context, ends = /^(\d+)-(\d+)$/.exec(get("span"))?.slice(1).map((ns) => Math.min(Math.max(Number(BigInt(ns) - bundle.start), 0), bundle.length));
    const [from, to] = ends && ends[0] < ends[1] ? ends : [0, bundle.length];
    this.timeline.update({ from, to });
    fill(this.zoomTools, to - from < bundle.length && [
      !isExported && button(`Select these ${duration(to - from)}`, () => go({ ...bundle.range(from, to), span: null }), { title: "Show only this time in every view" }),
      button("Zoom out", () => go({ span: null }))]);
  }

  select() {
    const life = this.lives.get(Number(get("thread"))) ?? null;
    this.showing.abort();
    this.showing = new AbortController();
    this.timeline.element.classList.toggle("short", !!life);
    fill(this.panel, life && threadPanel(this.context, life, this.doubt(life), this.showing.signal));
    this.timeline.update({ selected: life });
  }

  async markPath() {
    const { bundle, ask } = this.context;
    fill(this.notes, otherNotes(bundle, this.report));
    try {
      /** @type {ThreadsReport | null} */
      const report = get("critical") ? await ask("threads", { "critical-path": "1" }) : null;
      const legs = get("critical") && report?.critical_path || [];
      if (report && get("critical")) fill(this.notes, otherNotes(bundle, this.report, report));
      this.timeline.update({ criticalPath: legs.map(({ id, start, end }) => ({ id, from: bundle.offset(start), to: bundle.offset(end) })) });
    } catch (error) {
      if (get("critical")) this.notes.append(failure(error));
    }
  }
}

/** @type {import("./views.js").View} */
export const threads = {
  name: "threads",
  title: "Threads",
  lacks: lacksRuns,
  async render(context) {
    const { bundle } = context;
    /** @type {ThreadsReport} */
    const report = await context.ask("threads", ALL_THREADS);
    const lives = gatherLives(bundle, report);
    if (lives.size && (bundle.hasTimes || report.threads.length && !bundle.size)) return new ThreadsView(context, lives, report).element;
    return card("Threads", [], bundle.size ?
      empty("This profile has no timeline", "Its samples do not say when they were taken, or in which thread. Those of `dwell record` and `perf script` do.") :
      empty("No threads", ...reasons(report)));
  },
};
