// Two runs, or two windows of one: what changed, in the code and on the CPUs.
import { afterClick } from "./bound.js";
import { cpusPart, timePart } from "./compare-cpus.js";
import { eventsCard } from "./compare-events.js";
import { filters } from "./compare-filters.js";
import { codePart } from "./compare-flame.js";
import { ratiosPart } from "./compare-ratios.js";
import { BASELINE, askDiff, following, growth, loadPair } from "./compare-runs.js";
import { asSelector, inLocalTime, metricTitle } from "./controls.js";
import { button, card, choice, el, empty, failure, menu } from "./dom.js";
import { amount, duration, moment, parseInstant, period } from "./format.js";
import { complete, get, go, watch } from "./state.js";
import { barNotes, noteList, otherNotes } from "./summary.js";

/** @typedef {import("./views.js").Context} Context */
/** @typedef {import("./compare-runs.js").Pair} Pair */
/** @typedef {import("./compare-runs.js").DiffReport} DiffReport */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {import("./dom.js").Option} Option */

/** @type {{name: string, title: string, hasFilters?: boolean, render: (pair: Pair, signal: AbortSignal) => Child | Child[] | Promise<Child | Child[]>}[]} */
const PARTS = [
  { name: "", title: "Code", render: codePart },
  { name: "cpus", title: "CPUs", render: cpusPart },
  { name: "time", title: "Over time", render: timePart, hasFilters: true },
  { name: "ratios", title: "Ratios", render: ratiosPart, hasFilters: true },
];
/** @type {Option[]} */
const SCALES = [["second", "per second"], ["none", "as totals"], ["total", "as shares"]];
const NO_WINDOW = { "baseline-since": null, "baseline-until": null };

/** @param {Context} context */
const sourceName = ({ sources }) => get("after") || get("source") || (sources[0]?.name ?? "");

/** @param {Context} context @param {DiffReport | null} diff */
function windowMenu({ bundle, isDaemon }, diff) {
  const window = diff?.baseline.window.start ? diff.baseline.window : null, edges = window ? [window.start, window.end].map(parseInstant) : [];
  const inputs = ["Baseline from", "Baseline to"].map((label, index) =>
    el("input", { "aria-label": label, "value": window ? moment(edges[index]) : "", "size": 24 }));
  const usual = get("baseline") ? "All of it" : get("baseline-select") ? "The same time" : "The time just before";
  const apply = (/** @type {Event} */ event) => {
    event.preventDefault();
    const recording = isDaemon ? null : get("baseline") && window ? { at: (/** @type {number} */ ns) => edges[0] + BigInt(ns), length: 0 } : bundle;
    const [since, until] = inputs.map((input) => inLocalTime(input.value.trim(), recording));
    go({ "baseline-since": since, "baseline-until": until });
  };
  return el("details", { class: "popup" },
    el("summary", { "aria-label": "Baseline time" }, window && (get("baseline-since") || get("baseline-until")) ? period(edges[0], edges[1]) : usual),
    el("div", {}, button(usual, () => go(NO_WINDOW), { class: "quiet" }),
      el("form", { onsubmit: apply }, inputs.map((input, index) => el("label", { class: "field" }, el("span", {}, index ? "To" : "From"), input)),
        el("p", { class: "place" }, "Local time, or how long ago, such as 1h."), el("button", {}, "Apply"))));
}

/** @param {Context} context @param {DiffReport} diff */
function swap(context, { window, baseline }) {
  const isWhole = !context.bundle.hasTimes || (!!get("baseline") && !["since", "until", "baseline-since", "baseline-until"].some(get));
  go({
    ...(get("baseline") && { ...(isWhole ? { after: get("baseline") } : { source: get("baseline"), after: null }), baseline: sourceName(context) }),
    ...(!isWhole && { "since": baseline.window.start, "until": baseline.window.end, "baseline-since": window.start, "baseline-until": window.end }),
    ...(get("baseline-select") && { "select": get("baseline-select"), "baseline-select": get("select") || "{}" }),
  });
}

/** @param {Context} context @param {DiffReport | null} diff */
function baselineBar(context, diff) {
  /** @type {Option[]} */
  const files = context.sources.map(({ name }) => name === sourceName(context) ? ["", "this recording"] : [name, name]);
  const filter = el("input", {
    "aria-label": "Baseline filter", "value": get("baseline-select"), "placeholder": "the same threads, or a process", "spellcheck": "false",
    "onchange": () => afterClick(() => go({ "baseline-select": asSelector(filter.value.trim()) })),
  });
  return el("div", { class: "toolbar" },
    files.length > 1 ? menu("Before", files, get("baseline"), (baseline) => go({ baseline, ...NO_WINDOW })) : el("span", { class: "place" }, "Before"),
    context.bundle.hasTimes ? windowMenu(context, diff) : el("span"), el("div", { class: "field filter" }, filter),
    !!get("after") && menu("After", context.sources.map(({ name }) => [name, name]), get("after"), (after) => go({ after })),
    menu("Compare", SCALES, diff?.baseline.normalize ?? get("normalize"), (normalize) => go({ normalize })),
    el("span", {}, diff?.change && button("Swap", () => swap(context, diff), { title: "Exchange before and after" })));
}

/** The times that the server scales by, which leave out when nothing was captured. @param {DiffReport} diff */
function lengthsText({ baseline, window }) {
  const windows = [baseline.window, window], [before, after] = windows.map(({ captured_ns: ns }) => ns);
  if (before === null || after === null) return null;
  return ` They ${windows.some(({ gaps }) => gaps.length) ? "were captured for" : "lasted"} ${duration(before)} and ${duration(after)}.`;
}

/** @param {Pair} pair @param {import("./compare-runs.js").Change} change */
function headline({ diff, runs }, { baseline, cost, change, significant }) {
  const text = (/** @type {number} */ value) => amount(value, diff.unit), [before, after] = runs.map(({ bundle }) => barNotes(bundle));
  return [
    el("div", { "class": "headline", "role": "group", "aria-label": "Change" },
      el("strong", { class: significant ? `trend ${change > 0 ? "more" : "less"}` : "place" }, growth(baseline, cost)),
      el("div", {}, el("b", {}, `${metricTitle(diff.metric)}: ${text(baseline)} before, ${text(cost)} after`),
        el("div", { class: "place" }, diff.verdict?.replace("+/- ", "±"), lengthsText(diff),
          text(diff.baseline.total) !== text(baseline) && ` The cost before is scaled from ${text(diff.baseline.total)}.`))),
    noteList([...diff.quality.notes, ...before.map((note) => after.includes(note) ? note : `Before: ${note}`)].filter((note) => !after.includes(note))),
  ];
}

/** @param {Context} context @param {DiffReport} diff */
function nothingToCompare({ bundle, sources }, diff) {
  const middle = bundle.range(bundle.length / 2, bundle.length).since;
  const halves = { "baseline": null, "since": middle, "until": diff.window.end, "baseline-since": diff.window.start, "baseline-until": middle };
  return card("Compare", [], otherNotes(bundle, diff), empty(diff.total ? "There is nothing before this to compare it with" : "This selection has no samples",
    sources.length === 1 ? "Select a part of the recording, or open two with `dwell view OLD NEW`." : "Choose another time or filter for either side.",
    diff.total > 0 && bundle.hasTimes && button("Compare its two halves", () => go(halves))));
}

/** @param {Pair} pair @param {AbortSignal} signal */
async function parts(pair, signal) {
  const part = () => PARTS.find(({ name }) => name === get("part")) ?? PARTS[0];
  const narrowing = el("div", { class: "tools" }, filters(pair, signal));
  const tabs = choice("Comparison", PARTS.map(({ name, title }) => [name, title]), part().name, (name) => go({ part: name }));
  const body = await following(["part"], signal, async (latest) => {
    PARTS.forEach((each, index) => tabs.children[index].setAttribute("aria-pressed", String(each === part())));
    narrowing.hidden = !part().hasFilters;
    return [await part().render(pair, latest), part() !== PARTS[0] && eventsCard(pair)].flat();
  });
  return { tools: el("div", { class: "parts" }, tabs, narrowing), body };
}

/** @param {Context} page @param {AbortSignal} signal @returns {Promise<Child[]>} */
async function comparison(page, signal) {
  const context = await afterContext(page);
  /** @type {(diff: DiffReport | null, ...more: (Child | Child[])[]) => HTMLElement} */
  const top = (diff, ...more) => el("section", { "class": "card", "aria-label": "Baseline" }, baselineBar(context, diff), ...more);
  try {
    const asked = askDiff(context);
    page.baselineWindow = asked.then(({ baseline }) => baseline.window, () => null);
    const diff = await asked;
    if (!diff.change) return [top(diff), nothingToCompare(context, diff)];
    const pair = await loadPair(context, diff), { tools, body } = await parts(pair, signal);
    return [top(diff, headline(pair, diff.change), tools), body];
  } catch (error) {
    return [top(null), failure(error, button("Reset the baseline", () => go(Object.fromEntries(BASELINE.map((name) => [name, null])))))];
  }
}

/** As in `dwell diff OLD NEW`, the first file is the one before. No file is compared with all of itself. @param {Context} context */
function chooseFiles(context) {
  const [first, second] = context.sources.map(({ name }) => name);
  if (second && !["since", "until", "after", ...BASELINE].some(get)) {
    complete({ after: sourceName(context) === first ? second : null, baseline: first });
  } else if (get("baseline") && get("baseline") === sourceName(context)) {
    complete({ baseline: !second || BASELINE.slice(1, 4).some(get) ? null : get("baseline") === first ? second : first });
  }
}

/** The file after is this view's own choice, and the other views keep theirs. @param {Context} context @returns {Promise<Context>} */
async function afterContext(context) {
  if (!get("after")) return context;
  const own = { source: get("after"), since: null, until: null };
  return {
    ...context, bundle: await context.load(own), selection: { ...context.selection, ...own },
    ask: (route, more) => context.ask(route, { ...own, ...more }), load: (more) => context.load({ ...own, ...more }),
  };
}

/** @type {import("./views.js").View} */
export const compare = {
  name: "compare",
  title: "Compare",
  needsServer: true,
  async render(context) {
    chooseFiles(context);
    watch(["after", "baseline"], context.signal, () => get("baseline") && chooseFiles(context));
    const view = await following(["after", ...BASELINE], context.signal, (signal) => comparison(context, signal));
    view.classList.add("compare");
    return view;
  },
};
