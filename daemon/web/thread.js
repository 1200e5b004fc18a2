// One thread: its account, where it came from, who woke it, and its flame graph.
import { isExported } from "./api.js";
import { boundChoice } from "./bound.js";
import { STATES } from "./bundle.js";
import { inTimeOrder, matcher, topDown } from "./calltree.js";
import { section } from "./details.js";
import { button, card, el, empty, facts, fill, later } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { searchField, searchResult, threshold, thresholdMenu } from "./flametools.js";
import { amount, clock, duration, parseInstant, percent } from "./format.js";
import { exactStates } from "./lives.js";
import { STATE_WORDS, stackList, sum, swatch } from "./parts.js";
import { adjust, get, go, link, narrowed, watch } from "./state.js";
import { otherNotes } from "./summary.js";
import { wakerList } from "./wakers.js";

/** @typedef {import("./lives.js").Life} Life */
/** @typedef {import("./bundle.js").Bundle} Bundle */
/** @typedef {import("./calltree.js").Rows} Rows */

/** Only what was measured. @param {Bundle} bundle @param {Life} life */
function accountTable({ measures, metric, unit }, life) {
  const exact = exactStates(life), { sampled } = life;
  if (!measures.some(Boolean)) return facts([[metric, amount(life.cost, unit)]]);
  /** @type {(label: import("./dom.js").Child, known: number | null, ns: number) => HTMLElement} */
  const row = (label, known, ns) => el("tr", {}, el("th", { scope: "row" }, label),
    el("td", { class: "number" }, known === null ? "not known" : duration(known)), el("td", { class: "number" }, duration(ns)));
  return el("table", { "class": "account", "aria-label": "Exact and sampled time" },
    el("tr", {}, el("td"), el("th", { class: "number" }, "Exact"), el("th", { class: "number" }, "Sampled")),
    STATES.map((name, state) => measures[state] && row(swatch(name, STATE_WORDS[state]), exact && exact[state], sampled[state])),
    measures.every(Boolean) && row("runtime", exact && sum(exact), sum(sampled)));
}

/** @param {Life} life */
function origin({ account, comm, pid, parent }) {
  return facts([
    ["process", `${comm} ${pid ?? ""}`], ["command", account?.argv && el("code", {}, account.argv.join(" "))], ["user", account?.user],
    ["started", account?.start && [clock(parseInstant(account.start)), parent && " by ", parent && el("a", { href: link({ thread: String(parent.id) }) }, parent.name)]],
    ["ended", account?.end && [clock(parseInstant(account.end)), account.signal ? ` by signal ${account.signal}` : account.exit_status !== null && ` with status ${account.exit_status}`]],
  ]);
}

/** @param {Bundle} bundle @param {Rows} rows @param {AbortSignal} signal */
function flameCard(bundle, rows, signal) {
  const aggregated = topDown(bundle, undefined, rows), status = el("span", { class: "tools" });
  if (!aggregated.total) return card("Flame graph", [], empty("No samples of this thread count here", "Try another metric, or show idle waits."));
  const graph = new FlameGraph(aggregated, {
    name: "Flame graph of the thread", unit: bundle.unit, onZoom: (node) => go({ part: node.key() }),
    describe: (node) => node.time >= 0 && el("div", { class: "place" }, `from ${clock(bundle.at(node.time))}`),
  });
  const adapt = () => {
    graph.update({ focus: graph.root.find(get("part")), matches: matcher(get("search")), threshold: threshold() });
    fill(status, el("span", { class: "place" }, searchResult(aggregated)), graph.focus.parent && button("Zoom out", () => go({ part: null })));
  };
  const reorder = () => {
    Object.assign(graph, { root: get("order") ? inTimeOrder(bundle, rows) : aggregated, selected: null });
    adapt();
  };
  reorder();
  watch(["order"], signal, reorder);
  watch(["part", "search", "merge"], signal, adapt);
  return card("Flame graph", [status, searchField("search", "Search functions"), thresholdMenu(),
    boundChoice("Order", [["", "Aggregated"], ["time", "In time order"]], "order", { part: null }),
    graph.plot.saveButton()], graph.element);
}

/**
 * @param {import("./views.js").Context} context @param {Life} life
 * @param {ReturnType<typeof import("./lives.js").mismatch>} doubt @param {AbortSignal} signal
 */
export function threadPanel(context, life, doubt, signal) {
  // Where the samples of all threads had to be merged, those of one may still come singly.
  const isCoarse = context.bundle.report.slot_ns && life.tid && !isExported;
  const own = Promise.resolve(isCoarse ? context.load({ tid: String(life.tid) }) : context.bundle)
    .then((bundle) => ({ bundle, rows: bundle.rowsByThread(bundle.samples).get(life.id) ?? { from: 0, to: 0 } }));
  const only = !!life.tid && !isExported && button("Only this", () => go({ select: narrowed("tid", String(life.tid)) }), { title: "Filter every view to this thread" });
  return el("div", { class: "thread" },
    el("section", { "class": "card details", "aria-label": "Selected thread" },
      el("header", {}, el("h2", {}, `${life.name} ${life.tid ?? ""}`), only, button("Close", () => adjust({ thread: null, part: null }), { class: "quiet" })),
      accountTable(context.bundle, life),
      doubt && el("p", { class: "alarm" }, `Its sampled ${doubt.what} differs from the exact one by ${percent(Math.abs(doubt.sampled / doubt.exact - 1))}, ` +
        "so its flame graph may mislead. A higher sampling frequency or a longer window helps."),
      origin(life),
      later(own.then(({ bundle, rows }) => {
        const wakers = wakerList(bundle, () => true, rows);
        return [otherNotes(context.bundle, bundle.header), wakers && section("Woken by", wakers)];
      })),
      section("Spawned from", life.account?.spawn_stack ? stackList(life.account.spawn_stack) : el("p", { class: "place" }, "Its start was not recorded."))),
    later(own.then(({ bundle, rows }) => flameCard(bundle, rows, signal))));
}
