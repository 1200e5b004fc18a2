// One metric divided by another, instructions per cycle first.
import { runChart } from "./compare-chart.js";
import { costOf, cpuTable, knownCpus, noCpus, noTimes } from "./compare-cpus.js";
import { eventOf, metricsOf } from "./compare-events.js";
import { filtered } from "./compare-filters.js";
import { CpuGrid, greatest } from "./compare-grid.js";
import { parallel } from "./compare-parallel.js";
import { SIDES, growth, haveTimes } from "./compare-runs.js";
import { metricTitle } from "./controls.js";
import { card, choice, el, empty, fill, menu } from "./dom.js";
import { count, duration, unitSize } from "./format.js";
import { sum } from "./parts.js";
import { get, go, watch } from "./state.js";

/** @typedef {import("./compare-runs.js").Pair} Pair */
/** @typedef {import("./compare-runs.js").Cpu} Cpu */
/** @typedef {import("./compare-runs.js").Metric} Metric */
/** @typedef {import("./compare-runs.js").CpusReport} CpusReport */
/** @typedef {{title: string, over?: Metric, under?: Metric}} Ratio it is unavailable without both */

const TIME = "nanoseconds";
const PRESETS = [
  ["Instructions per cycle", "instructions", "cycles"],
  ["Cache misses per reference", "cache-misses", "cache-references"],
  ["Misses per branch", "branch-misses", "branches"],
  ["Waiting for a CPU, per time on one", "runnable", "cpu"],
  ["Switches per CPU second", "context-switches", "cpu"],
  ["Migrations per CPU second", "cpu-migrations", "cpu"],
  ["Page faults per CPU second", "page-faults", "cpu"],
];
const NO_IPC = "It needs `record -e cycles -e instructions` on a machine with hardware counters (a PMU), which most virtual machines lack.";

/** IPC stays even if it is unavailable, since people look for it. @param {Metric[]} metrics @returns {Ratio[]} */
function presets(metrics) {
  const find = (/** @type {string} */ event) => metrics.find((metric) => eventOf(metric) === event);
  return PRESETS.map(([title, over, under]) => ({ title, over: find(over), under: find(under) }))
    .filter(({ over, under }, index) => !index || (over && under));
}

/** @param {Metric[]} metrics @returns {Ratio} */
function current(metrics) {
  const [over, under] = ["over", "under"].map((name) => metrics.find((metric) => metric.name === get(name))), all = presets(metrics);
  if (!over || !under) return all.find((ratio) => ratio.over && ratio.under) ?? all[0];
  return all.find((ratio) => ratio.over === over && ratio.under === under) ??
    { title: `${over.name} per ${under.unit === TIME && over.unit !== TIME ? "second of " : ""}${under.name}`, over, under };
}

/** Null, not 0, for a run that lacks a metric. @param {Ratio} ratio @param {CpusReport} report @param {Cpu[]} cpus @param {number} [slot] */
function divide({ over, under }, report, cpus, slot) {
  if (!over || !under || ![over, under].every(({ name }) => report.metrics.some((metric) => metric.name === name))) return null;
  const [top, bottom] = [over, under].map(({ name, unit }) => unitSize(unit) * sum(cpus.map((cpu) => costOf(cpu, name, slot))));
  return bottom ? top / bottom * (under.unit === TIME && over.unit !== TIME ? 1e9 : 1) : null;
}

/** @param {Ratio} ratio @returns {(value: number) => string} */
function textFor({ over, under }) {
  if (over?.unit === TIME && under?.unit !== TIME) return duration;
  return (value) => value >= 99.95 || !value ? count(value) : value.toPrecision(3);
}

/** @param {Ratio} ratio @param {CpusReport[]} reports @param {boolean} isShown */
function tile(ratio, reports, isShown) {
  const [before, after] = reports.map((report) => divide(ratio, report, report.cpus)), { over, under, title } = ratio;
  const figures = [before, after].map((value) => value === null ? "unavailable" : textFor(ratio)(value));
  if (!over || !under) return el("div", { class: "tile" }, el("span", {}, title), el("strong", { class: "place" }, "unavailable"), el("small", {}, NO_IPC));
  return el("button", { "class": "tile", "aria-pressed": String(isShown), "onclick": () => go({ over: over.name, under: under.name }) },
    el("span", {}, title), el("strong", {}, figures.join(" → ")),
    el("small", {}, before !== null && after !== null ? growth(before, after) : SIDES.join(" → ").toLowerCase()));
}

/** @param {Pair} pair @param {Ratio} ratio @param {CpusReport[]} reports */
function display(pair, ratio, reports) {
  const titles = pair.runs.map((run) => run.title), text = textFor(ratio), cpus = knownCpus(reports), name = ratio.title;
  if (!ratio.over || !ratio.under) return { body: empty(`${name} is unavailable`, NO_IPC) };
  if (!get("as")) {
    if (!haveTimes(pair)) return { body: noTimes() };
    const series = reports.map((report) => Array.from({ length: report.slots }, (_, slot) => divide(ratio, report, report.cpus, slot)));
    const plot = runChart({ name, titles, series, text, slotNs: reports[1].slot_ns, height: 260 });
    return { plot, body: plot.element };
  }
  if (!cpus.flat().length) return { body: noCpus() };
  const value = (/** @type {Cpu} */ cpu, /** @type {number} */ side) => divide(ratio, reports[side], [cpu]);
  const figures = { titles, cpus, value, text, most: greatest(cpus, value) };
  const plot = get("as") === "grid" ? new CpuGrid(name, figures).plot : parallel(name, figures);
  return { plot, body: el("div", { class: "split" }, plot.element, el("div", { class: "details" }, cpuTable("Ratio by CPU", figures))) };
}

/** @param {Pair} pair @param {CpusReport[]} reports @param {AbortSignal} signal */
function ratios(pair, reports, signal) {
  const metrics = metricsOf(pair), place = el("div", { class: "column" });
  /** @type {import("./dom.js").Option[]} */
  const options = metrics.map(({ name }) => [name, metricTitle(name)]);
  function show() {
    const ratio = current(metrics), { plot, body } = display(pair, ratio, reports), all = presets(metrics);
    const names = { over: (ratio.over ?? metrics[0]).name, under: (ratio.under ?? metrics[0]).name };
    const controls = () => [...place.querySelectorAll("button, select")], focused = controls().findIndex((each) => each === document.activeElement);
    fill(place, el("div", { class: "tiles" }, all.map((each) => tile(each, reports, each.title === ratio.title))),
      card(ratio.title, [menu("Divide", options, names.over, (over) => go({ ...names, over })), menu("by", options, names.under, (under) => go({ ...names, under })),
        choice("Show as", [["", "Chart"], ["grid", "Grid"], ["lines", "Parallel coordinates"]], get("as"), (as) => go({ as })), plot?.saveButton()], body));
    /** @type {HTMLElement | undefined} */ (controls()[focused])?.focus();
  }
  show();
  watch(["over", "under", "as"], signal, show);
  return place;
}

/** @param {Pair} pair @param {AbortSignal} signal */
export const ratiosPart = (pair, signal) => filtered(pair, signal, (reports, latest) => ratios(pair, reports, latest));
