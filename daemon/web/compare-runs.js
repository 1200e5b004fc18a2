// The two sides of a comparison, and what is asked about both.
import { el, failure, fill } from "./dom.js";
import { amount, duration, percent } from "./format.js";
import { get, watch } from "./state.js";
import { barNotes, noteList } from "./summary.js";

/** @typedef {import("./types.js").Parameters} Parameters */
/** @typedef {import("./types.js").Report} Report */
/** @typedef {import("./views.js").Context} Context */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{name: string, unit: string, event: string | null, period: number | null}} Metric */
/** @typedef {"noise" | "small" | "minor" | null} Reason why a change does not count; null if it does */
/** @typedef {{baseline: number, cost: number, change: number, noise: number, reason: Reason, significant: boolean}} Change */
/** @typedef {{parent: number[], name: string[], baseline: number[], cost: number[], noise: number[], reason: Reason[],
 *   matches: Record<string, Record<string, string> | undefined>[]}} Contexts */
/** @typedef {import("./types.js").Frame & {own: Change, total: Change}} FunctionChange */
/**
 * @typedef {Report & {change: Change | null, functions: FunctionChange[], contexts: Contexts, verdict: string | null,
 *   worse: import("./types.js").Finding[], better: import("./types.js").Finding[],
 *   least: {of_itself: number, of_total: number},
 *   baseline: {window: Report["window"], total: number, normalize: string, scale: number | null}}} DiffReport
 * @typedef {{cpu: number | null, socket: number | null, core: number | null,
 *   totals: Record<string, number>, series: Record<string, number[]>}} Cpu
 * @typedef {Report & {metrics: Metric[], cpus: Cpu[], slot_ns: number, slots: number}} CpusReport
 */

/**
 * @typedef {object} Run
 * @property {string} title
 * @property {Parameters} parameters that select it
 * @property {import("./bundle.js").Bundle} bundle
 * @property {number} scale puts its costs on the scale of the run after
 */

/**
 * @typedef {object} Pair
 * @property {Context} context
 * @property {DiffReport} diff
 * @property {Run[]} runs before, then after
 */

export const BASELINE = ["baseline", "baseline-since", "baseline-until", "baseline-select", "normalize"];
export const SIDES = ["Before", "After"];
const SLOTS = 60;

/** @param {Context} context @returns {Promise<DiffReport>} */
export const askDiff = (context) => context.ask("diff", { ...Object.fromEntries(BASELINE.map((name) => [name, get(name)])), contexts: "1" });

/** @param {Context} context @param {DiffReport} diff @returns {Promise<Pair>} */
export async function loadPair(context, diff) {
  const { selection, sources, bundle } = context, isWholeFile = get("baseline") && !get("baseline-since") && !get("baseline-until");
  const window = bundle.hasTimes && !isWholeFile ? diff.baseline.window : null;
  const source = get("baseline") || selection.source;
  const parameters = { source, since: window?.start, until: window?.end, metric: diff.metric, select: get("baseline-select") || selection.select };
  const title = (/** @type {number} */ side, /** @type {string | null | undefined} */ name) =>
    get("baseline") ? `${SIDES[side]}: ${name || sources[0].name}` : SIDES[side];
  return {
    context, diff, runs: [
      { title: title(0, source), parameters, bundle: await context.load(parameters), scale: diff.baseline.scale ?? 1 },
      { title: title(1, selection.source), parameters: { source: selection.source, select: selection.select }, bundle, scale: 1 },
    ],
  };
}

/**
 * A run's threads by a name that the other run has too. Two recordings share no tids, so there
 * threads of one name are numbered in the order of theirs.
 * @param {Run} run
 */
export function threadsOf({ bundle }) {
  const { tid } = bundle.report.threads;
  const names = new Map(tid.map((number, thread) => [number, bundle.label(thread, "thread") || bundle.label(thread, "comm")]));
  /** @type {Map<string, number>} */
  const seen = new Map();
  return new Map([...names].filter(([number]) => number).sort((a, b) => a[0] - b[0]).map(([number, name]) => {
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return [get("baseline") ? `${name} #${seen.get(name)}` : `${name} ${number}`, number];
  }));
}

/** The values of a parameter that has one on each line. @param {string} name */
export const chosen = (name) => get(name).split("\n").filter(Boolean);

/** @param {Run} run */
function withThreads(run) {
  const threads = threadsOf(run), others = (run.parameters.select ?? "").trim().replace(/^\{|,?\s*\}$/g, "");
  if (!get("threads")) return run.parameters.select;
  return `{${others}${others && ","}tid=~"${chosen("threads").map((name) => threads.get(name) ?? "none").join("|")}"}`;
}

/** @param {Pair} pair */
export const haveTimes = ({ runs }) => runs.every(({ bundle }) => bundle.hasTimes);

/** Of one length for both runs, and long enough to hold several samples. @param {Pair} pair */
function slotLength({ runs }) {
  const length = Math.max(...runs.map(({ bundle }) => bundle.length));
  const grain = Math.max(...runs.map(({ bundle }) => bundle.report.window.resolution ?? 0));
  const least = Math.max(length / SLOTS, Math.min(20 * grain, length / 8), 1), power = 10 ** Math.floor(Math.log10(least));
  return `${power * ([1, 2, 5].find((step) => step * power >= least) ?? 10)}ns`;
}

/**
 * Both runs by CPU, and in slots if they have times.
 * @param {Pair} pair @param {boolean} isFiltered by the chosen functions and threads
 * @returns {Promise<CpusReport[]>}
 */
export function askCpus(pair, isFiltered) {
  const { context, runs } = pair, slot = haveTimes(pair) ? slotLength(pair) : null;
  return Promise.all(runs.map((run) =>
    context.ask("cpus", { ...run.parameters, slot, ...(isFiltered && { through: get("through"), select: withThreads(run) }) })));
}

/**
 * A column that is drawn anew whenever one of the parameters changes. What comes too late is dropped.
 * @param {string[]} names @param {AbortSignal} signal
 * @param {(signal: AbortSignal) => Promise<Child | Child[]>} draw its signal aborts when it is replaced
 */
export async function following(names, signal, draw) {
  const place = el("div", { class: "column" });
  let latest = new AbortController();
  async function show() {
    latest.abort();
    const mine = AbortSignal.any([signal, (latest = new AbortController()).signal]);
    place.ariaBusy = "true";
    const content = await draw(mine).catch(failure);
    if (mine.aborted) return;
    const label = place.contains(document.activeElement) && document.activeElement?.ariaLabel;
    fill(place, content).ariaBusy = null;
    [...place.querySelectorAll("select, input")].find((control) => label && control.ariaLabel === label && /** @type {HTMLElement} */ (control).focus());
  }
  watch(names, signal, show);
  await show();
  return place;
}

/** @param {number} value @param {(size: number) => string} text */
export const signed = (value, text) => `${value > 0 ? "+" : value < 0 ? "−" : ""}${text(Math.abs(value))}`;

/** @param {number} before @param {number} after */
export const growth = (before, after) => before ? signed(after / before - 1, percent) : after ? "new" : "0%";

/** Why the server holds that a change does not count. @param {DiffReport} diff @param {Reason} reason @param {number} noise */
export function reasonText({ least, unit }, reason, noise) {
  const floor = reason === "small" ? `${100 * least.of_itself}% of itself` : `${100 * least.of_total}% of the total`;
  return `${reason === "noise" ? "within" : "beyond"} noise (±${amount(noise, unit)})${reason && reason !== "noise" ? `, but under ${floor}` : ""}`;
}

/** What the reports on each side add to the notes above. @param {Pair} pair @param {Report[]} reports */
export function sideNotes({ runs }, reports) {
  return noteList(reports.flatMap(({ quality }, side) =>
    quality.notes.filter((note) => !barNotes(runs[side].bundle).includes(note)).map((note) => `${SIDES[side]}: ${note}`)));
}

/** @param {number} slot @param {number} length */
export const slotText = (slot, length) => `${duration(slot * length)} to ${duration((slot + 1) * length)}`;
