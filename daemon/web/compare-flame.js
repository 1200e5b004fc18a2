// What changed in the code: a differential flame graph, and the table of `dwell diff`.
import { RUNNABLE } from "./bundle.js";
import { matcher, topDown, walk } from "./calltree.js";
import { SIDES, growth, signed } from "./compare-runs.js";
import { button, card, choice, el, fill } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { searchField } from "./flametools.js";
import { amount, counted } from "./format.js";
import { frameLabel, swatch } from "./parts.js";
import { adjust, get, go, watch } from "./state.js";
import { Table } from "./table.js";
import { colour, mix } from "./theme.js";

/** @typedef {import("./calltree.js").CallNode} CallNode */
/** @typedef {import("./compare-runs.js").Pair} Pair */
/** @typedef {import("./compare-runs.js").FunctionChange} FunctionChange */
/** @typedef {{costs: number[], variance: number, below: Map<string, Twin>}} Twin one call path in both runs */

// As in compare.c and tree.c of lib/analysis/.
const SURE = 3.5, LEAST_OF_ITSELF = 0.1, LEAST_OF_ALL = 0.01, TURN_NS = 10e6;

/**
 * The same tree, with the variance from sampling as its cost. A wait with its true length has none, except
 * that chance picks the code on which a wait for a CPU falls.
 * @param {import("./bundle.js").Bundle} bundle
 */
function varianceTree(bundle) {
  const { samples, stateOf } = bundle;
  const weight = samples.weight.map((cost, row) => {
    if (cost !== samples.length[row]) return cost * cost / Math.max(samples.count[row], 1);
    return stateOf[samples.kind[row]] === RUNNABLE ? cost * Math.min(cost, TURN_NS) : 0;
  });
  return topDown(Object.create(bundle, { samples: { value: { ...samples, weight } } }));
}

/** Matches paths by name, so that two builds compare. @param {Pair} pair @param {CallNode[]} trees */
function matchPaths({ runs }, trees) {
  const blank = () => /** @type {Twin} */ ({ costs: [0, 0], variance: 0, below: new Map() });
  const root = blank(), isOneProgram = trees.every((tree) => tree.children.length === 1);
  /** @type {Map<CallNode | null, Twin>} */
  const twins = new Map();
  /** Its parent must have been matched. @param {CallNode} node */
  function match(node) {
    const name = isOneProgram && node.func.kind === "process" ? "" : node.func.name, above = twins.get(node.parent);
    const twin = above ? above.below.get(name) ?? blank() : root;
    above?.below.set(name, twin);
    twins.set(node, twin);
    return twin;
  }
  runs.forEach(({ bundle, scale }, side) => {
    walk(trees[side], (node) => { match(node).costs[side] += scale * node.total; });
    walk(varianceTree(bundle), (node) => { match(node).variance += scale * scale * node.total; });
  });
  return (/** @type {CallNode} */ node) => twins.get(node) ?? root;
}

/** @param {Twin} twin @param {Twin} all */
function isReal({ costs, variance }, all) {
  return Math.abs(costs[1] - costs[0]) >
    Math.max(SURE * Math.sqrt(variance), LEAST_OF_ITSELF * Math.min(...costs), LEAST_OF_ALL * Math.min(...all.costs));
}

/** @param {Pair} pair @param {AbortSignal} signal */
function flameCard(pair, signal) {
  const { unit } = pair.diff, trees = pair.runs.map(({ bundle }) => topDown(bundle));
  const twinOf = matchPaths(pair, trees), all = twinOf(trees[0]), text = (/** @type {number} */ cost) => amount(cost, unit);
  const root = () => trees[get("widths") ? 0 : 1];
  const graph = new FlameGraph(root(), {
    unit, name: "Differential flame graph", onZoom: (node) => go({ zoom: node.key() }),
    colours(node) {
      const twin = twinOf(node), [before, after] = twin.costs, strength = Math.abs(after - before) / Math.max(before, after);
      return [[mix(colour("same"), colour(after > before ? "more" : "less"), isReal(twin, all) ? 0.3 + 0.7 * strength : 0), 1]];
    },
    describe(node) {
      const twin = twinOf(node), [before, after] = twin.costs;
      return el("div", { class: "change" }, `${text(before)} before, ${text(after)} after: `,
        el("strong", {}, growth(before, after)), !isReal(twin, all) && ", within noise");
    },
  });
  const search = searchField("search", "Search functions"), out = el("span");
  function adapt() {
    graph.update({ root: root(), focus: root().find(get("zoom")), selected: null, matches: matcher(get("search")) });
    fill(out, graph.focus.parent && button("Zoom out", () => go({ zoom: null })));
    if (search !== document.activeElement) search.value = get("search");
  }
  adapt();
  watch(["widths", "zoom", "search"], signal, adapt);
  const widths = choice("Widths", [["before", "Widths before"], ["", "Widths after"]], get("widths"), (value) => go({ widths: value }));
  return card("Differential flame graph", [out, search, widths, graph.plot.saveButton()], graph.element,
    el("footer", {}, swatch("more", "costs more"), swatch("less", "costs less"), swatch("same", "the same, within noise"),
      el("span", { class: "place" }, "Code that is gone shows only with the widths before.")));
}

/** @param {import("./compare-runs.js").Change} change @param {string} unit */
function changeCell({ change, error, significant }, unit) {
  const text = (/** @type {number} */ cost) => amount(cost, unit);
  return el("span", { class: significant ? `trend ${change > 0 ? "more" : "less"}` : "place", title: `±${text(error)} (95%)` },
    signed(change, text), !significant && " ~");
}

/** @param {Pair} pair */
function tableCard({ diff }) {
  const { unit } = diff;
  /** @type {(title: string, value: (row: FunctionChange) => number) => import("./table.js").Column<FunctionChange>} */
  const cost = (title, value) => ({ title, kind: "number", order: value, cell: (row) => amount(value(row), unit) });
  /** @type {(title: string, part: "own" | "total") => import("./table.js").Column<FunctionChange>} */
  const change = (title, part) => ({ title, kind: "number", order: (row) => row[part].change, cell: (row) => changeCell(row[part], unit) });
  const table = new Table({
    name: "Changes by function", rows: diff.functions,
    columns: [cost(SIDES[0], (row) => row.own.baseline), cost(SIDES[1], (row) => row.own.cost), change("Own change", "own"),
      change("With callees", "total"), { title: "Function", kind: "wide", order: (row) => row.function, cell: frameLabel }],
    onSelect: (row) => adjust({ search: `/^${row.function.replace(/[^\w\s]/g, "\\$&")}$/` }),
  });
  return card("Changes by function", [el("span", { class: "place" }, "Each function’s own cost; ~ is within noise")], table.element,
    !!diff.omitted && el("footer", { class: "place" }, `${counted(diff.omitted, "function")} changed less.`));
}

/** @param {Pair} pair @param {AbortSignal} signal */
export const codePart = (pair, signal) => [flameCard(pair, signal), tableCard(pair)];
