// Where the cost ran: over the whole of both runs, and at one moment of them.
import { CHART_LEFT, runChart } from "./compare-chart.js";
import { filtered } from "./compare-filters.js";
import { CpuGrid, byCpu, greatest } from "./compare-grid.js";
import { parallel } from "./compare-parallel.js";
import { SIDES, askCpus, haveTimes, sideNotes, signed, slotText } from "./compare-runs.js";
import { metricTitle } from "./controls.js";
import { card, el, empty } from "./dom.js";
import { amount } from "./format.js";
import { sum } from "./parts.js";
import { adjust, get, watch } from "./state.js";
import { Table } from "./table.js";

/** @typedef {import("./compare-runs.js").Pair} Pair */
/** @typedef {import("./compare-runs.js").Cpu} Cpu */
/** @typedef {import("./compare-runs.js").CpusReport} CpusReport */
/** @typedef {import("./compare-grid.js").Figures} Figures */

/** @param {CpusReport[]} reports */
export const knownCpus = (reports) => reports.map((report) => report.cpus.filter(({ cpu }) => cpu !== null));

/** A metric can have any name, even that of a method. @param {Cpu} cpu @param {string} metric @param {number} [slot] */
export function costOf({ totals, series }, metric, slot) {
  if (slot === undefined) return Object.hasOwn(totals, metric) ? totals[metric] : 0;
  return Object.hasOwn(series, metric) ? series[metric][slot] : 0;
}

export const noCpus = () => empty("No CPU is known",
  "Rollups, pprof and folded stacks do not say where a thread ran. For `perf script`, record with --sample-cpu or -a.");

export const noTimes = () => empty("No time is known",
  "pprof and folded stacks give only totals. The samples of `dwell record` and `perf script` have times.");

/** @param {string} name @param {Figures} figures */
export function cpuTable(name, figures) {
  const { text } = figures, rows = byCpu(figures);
  /** @type {(title: string, key: "before" | "after" | "change") => import("./table.js").Column<typeof rows[0]>} */
  const column = (title, key) => ({
    title, kind: "number", order: (row) => row[key] ?? -Infinity,
    cell: ({ [key]: value }) => value === null ? "–" : key === "change" ? signed(value, text) : text(value),
  });
  return new Table({
    name, rows,
    columns: [{ title: "CPU", cell: (row) => String(row.cpu) }, column(SIDES[0], "before"), column(SIDES[1], "after"), column("Change", "change")],
  }).element;
}

/** What the grids leave out. @param {Pair} pair @param {CpusReport[]} reports */
function unplaced({ diff, runs }, reports) {
  const costs = reports.map((report, side) =>
    runs[side].scale * sum(report.cpus.filter(({ cpu }) => cpu === null).map((cpu) => costOf(cpu, diff.metric))));
  return costs.some(Boolean) && el("footer", { class: "place" },
    `Blocked, or on no known CPU: ${amount(costs[0], diff.unit)} before, ${amount(costs[1], diff.unit)} after.`);
}

/** @param {Pair} pair */
export async function cpusPart(pair) {
  const { diff, runs } = pair, reports = await askCpus(pair, false), cpus = knownCpus(reports);
  if (!cpus.flat().length) return card("By CPU", [], sideNotes(pair, reports), noCpus());
  /** @type {Figures["value"]} */
  const value = (cpu, side) => runs[side].scale * costOf(cpu, diff.metric);
  /** @type {Figures} */
  const figures = { titles: runs.map((run) => run.title), cpus, value, most: greatest(cpus, value), text: (cost) => amount(cost, diff.unit), addsUp: true };
  const { plot } = new CpuGrid("CPU grids", figures), lines = parallel("Parallel coordinates", figures);
  return [card(`${metricTitle(diff.metric)}, by CPU`, [plot.saveButton()], sideNotes(pair, reports), plot.element, unplaced(pair, reports)),
    el("div", { class: "split" }, card("Each CPU before and after", [lines.saveButton()], lines.element),
      el("section", { class: "card details" }, cpuTable("Cost by CPU", figures)))];
}

/** Slots are as long in both runs, so nothing is scaled. @param {Pair} pair @param {CpusReport[]} reports @param {AbortSignal} signal */
function moments({ diff, runs }, reports, signal) {
  const { metric, unit } = diff, cpus = knownCpus(reports), titles = runs.map((run) => run.title);
  const slots = Math.max(...reports.map((report) => report.slots)), slotNs = reports[1].slot_ns;
  const slot = () => Math.min(Math.max(Math.floor(Number(get("at"))) || 0, 0), slots - 1);
  const text = (/** @type {number} */ cost) => amount(cost, unit);
  const series = reports.map((report, side) => Array.from({ length: report.slots }, (_, at) =>
    runs[side].bundle.isGap(at * slotNs, (at + 1) * slotNs) ? null : sum(report.cpus.map((cpu) => costOf(cpu, metric, at)))));
  const seriesText = (/** @type {number | null | undefined} */ cost) => cost === undefined ? "ended" : cost === null ? "no data" : text(cost);
  const most = Math.max(0, ...series.flatMap((values, side) => values.map((_, at) => greatest([cpus[side]], (cpu) => costOf(cpu, metric, at)))));
  const { plot } = new CpuGrid("CPU grids at one time",
    { titles, cpus, most, text, addsUp: true, value: (cpu, side) => typeof series[side][slot()] === "number" ? costOf(cpu, metric, slot()) : null });
  const chart = runChart({ name: "Cost over time", titles, series, slotNs, text, height: 150, marked: slot, choose: (at) => adjust({ at: String(at) }) });
  const slider = el("input", {
    "type": "range", "max": slots - 1, "aria-label": "Time since the start", "oninput": () => adjust({ at: slider.value }),
    "style": { marginLeft: `calc(${CHART_LEFT - 8}px + (100% - ${CHART_LEFT}px) / ${2 * slots})`, width: `calc((100% - ${CHART_LEFT}px) * ${1 - 1 / slots} + 16px)` },
  });
  const when = el("output");
  function move() {
    slider.value = String(slot());
    slider.ariaValueText = slotText(slot(), slotNs);
    when.textContent = `${slider.ariaValueText}: ${series.map((values, side) =>
      `${seriesText(values[slot()])} ${SIDES[side].toLowerCase()}`).join(", ")}`;
    chart.paint();
    plot.paint();
  }
  move();
  watch(["at"], signal, move);
  return [card(`${metricTitle(metric)}, in each ${amount(slotNs, "nanoseconds")}`, [chart.saveButton()], chart.element, slider),
    card("At that time", [when, plot.saveButton()], cpus.flat().length ? plot.element : noCpus())];
}

/** @param {Pair} pair @param {AbortSignal} signal */
export function timePart(pair, signal) {
  return haveTimes(pair) ? filtered(pair, signal, (reports, current) => moments(pair, reports, current)) : card("Over time", [], noTimes());
}
