// What changed in the code: a differential flame graph, and the table of `dwell diff`.
import { boundChoice } from "./bound.js";
import { matcher, topDown, walk } from "./calltree.js";
import { SIDES, growth, reasonText, signed } from "./compare-runs.js";
import { button, card, el, fill } from "./dom.js";
import { finding } from "./findings.js";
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

/**
 * The server has compared every call path. This finds a node's row in that, or -1 for the stacks
 * that were folded for drawing. It matches by name, or for namesakes as the server says.
 * @param {import("./compare-runs.js").Contexts} contexts @param {CallNode[]} trees
 */
function matchPaths({ parent, name, matches }, trees) {
  const rows = new Map(parent.map((above, row) => [row && `${above} ${name[row]}`, row]));
  /** @type {Map<CallNode | null, number>} */
  const found = new Map();
  // A process has no name there if each side has only one. One that never had a name has no node here.
  const nameless = rows.get("0 ");
  /** @param {CallNode} node @param {number} side */
  function match({ func, parent: caller }, side) {
    if (!caller) return 0;
    if (func.kind === "process") return rows.get(`0 ${func.name}`) ?? nameless;
    const named = Object.hasOwn(matches[side], func.module) ? matches[side][func.module] : undefined;
    return rows.get(`${caller.parent ? found.get(caller) : nameless} ${named && Object.hasOwn(named, func.name) ? named[func.name] : func.name}`);
  }
  trees.forEach((tree, side) => walk(tree, (node) => { found.set(node, match(node, side) ?? -1); }));
  return (/** @type {CallNode} */ node) => found.get(node) ?? -1;
}

/** @param {Pair} pair @param {AbortSignal} signal */
function flameCard(pair, signal) {
  const { diff } = pair, { unit, contexts } = diff, trees = pair.runs.map(({ bundle }) => topDown(bundle));
  const rowOf = matchPaths(contexts, trees), text = (/** @type {number} */ cost) => amount(cost, unit);
  const root = () => trees[get("widths") ? 0 : 1];
  const graph = new FlameGraph(root(), {
    unit, name: "Differential flame graph", onZoom: (node) => go({ zoom: node.key() }),
    colours(node) {
      const row = rowOf(node), before = contexts.baseline[row], after = contexts.cost[row];
      const strength = row < 0 || contexts.reason[row] ? 0 : 0.3 + 0.7 * Math.abs(after - before) / Math.max(before, after);
      return [[mix(colour("same"), colour(after > before ? "more" : "less"), strength), 1]];
    },
    describe(node) {
      const row = rowOf(node), before = contexts.baseline[row], after = contexts.cost[row];
      return el("div", { class: "change" }, row < 0 ? "Not compared" : [`${text(before)} before, ${text(after)} after: `,
        el("strong", {}, growth(before, after)), `, ${reasonText(diff, contexts.reason[row], contexts.noise[row])}`]);
    },
  });
  const search = searchField("search", "Search functions"), out = el("span");
  function adapt() {
    graph.update({ root: root(), focus: root().find(get("zoom")), selected: null, matches: matcher(get("search")) });
    fill(out, graph.focus.parent && button("Zoom out", () => go({ zoom: null })));
  }
  adapt();
  watch(["widths", "zoom", "search"], signal, adapt);
  const widths = boundChoice("Widths", [["before", "Widths before"], ["", "Widths after"]], "widths");
  return card("Differential flame graph", [out, search, widths, graph.plot.saveButton()], graph.element,
    el("footer", {}, swatch("more", "costs more"), swatch("less", "costs less"), swatch("same", "within noise, or too small to count"),
      el("span", { class: "place" }, "Code that is gone shows only with the widths before.")));
}

/** @param {import("./compare-runs.js").Change} change @param {Pair["diff"]} diff */
function changeCell({ change, noise, reason, significant }, diff) {
  return el("span", { class: significant ? `trend ${change > 0 ? "more" : "less"}` : "place", title: reasonText(diff, reason, noise) },
    signed(change, (cost) => amount(cost, diff.unit)), reason && (reason === "noise" ? " ~" : " <"));
}

/** @param {Pair} pair */
function tableCard({ diff }) {
  const { unit } = diff;
  /** @type {(title: string, value: (row: FunctionChange) => number) => import("./table.js").Column<FunctionChange>} */
  const cost = (title, value) => ({ title, kind: "number", order: value, cell: (row) => amount(value(row), unit) });
  /** @type {(title: string, part: "own" | "total") => import("./table.js").Column<FunctionChange>} */
  const change = (title, part) => ({ title, kind: "number", order: (row) => row[part].change, cell: (row) => changeCell(row[part], diff) });
  const table = new Table({
    name: "Changes by function", rows: diff.functions,
    columns: [cost(SIDES[0], (row) => row.own.baseline), cost(SIDES[1], (row) => row.own.cost), change("Own change", "own"),
      change("With callees", "total"), { title: "Function", kind: "wide", order: (row) => row.function, cell: frameLabel }],
    onSelect: (row) => adjust({ search: `/^${row.function.replace(/[^\w\s]/g, "\\$&")}$/` }),
  });
  return card("Changes by function", [el("span", { class: "place" }, "Each function’s own cost; ~ is within noise, < too small to count")], table.element,
    !!diff.omitted && el("footer", { class: "place" }, `${counted(diff.omitted, "function")} changed less.`));
}

const SHOWN_PATHS = 3;

/** The paths that grew and shrank most, as `dwell diff` gives them. @param {Pair} pair */
function whyCard({ diff, runs }) {
  const [before, after] = runs.map(({ parameters: { source, since, until, select } }) => ({ source, select, ...(since && { since, until }) }));
  const list = (/** @type {string} */ title, /** @type {import("./types.js").Finding[]} */ paths, /** @type {string} */ sign) => paths.length > 0 &&
    el("div", {}, el("h3", {}, title), paths.slice(0, SHOWN_PATHS).map((path) => finding(diff, path, sign, sign === "+" ? after : before)));
  return diff.worse.length + diff.better.length > 0 && card("Why", [], el("div", { class: "split" }, list("Worse", diff.worse, "+"), list("Better", diff.better, "−")));
}

/** @param {Pair} pair @param {AbortSignal} signal */
export const codePart = (pair, signal) => [whyCard(pair), flameCard(pair, signal), tableCard(pair)];
