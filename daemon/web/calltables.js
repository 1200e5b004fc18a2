// The tree table and the flat table, with the columns of `dwell tree` and `dwell top`.
import { el } from "./dom.js";
import { amount, basename, count, latency, percent } from "./format.js";
import { nameAndPlace, stateBar } from "./parts.js";
import { Table } from "./table.js";

/** @typedef {import("./calltree.js").CallNode} CallNode */
/** @typedef {import("./calltree.js").FlatRow} FlatRow */
/** @typedef {import("./bundle.js").Func} Func */
/** @typedef {{func: Func, total: number, own: number, states: number[]}} Costs */
/** @typedef {{unit: string, whole: number, matches: ((func: Func) => boolean) | null}} Look */

const OPENS_ABOVE = 0.1, SEARCHED_CALLERS = 50_000;

/** @param {Look} look @param {string} title @param {"own" | "total"} key @returns {import("./table.js").Column<Costs>} */
function costColumn({ unit, whole }, title, key) {
  return {
    title, kind: "number", order: (row) => row[key],
    cell: (row) => row[key] > 0 && [amount(row[key], unit), el("span", { class: "place percent" }, ` ${percent(row[key] / whole)}`)],
  };
}

/** @param {Look} look @param {string} title @returns {import("./table.js").Column<Costs>} */
function nameColumn({ matches }, title) {
  return {
    title, kind: "wide", order: ({ func }) => func.name,
    cell: ({ func }) => el(matches?.(func) ? "mark" : "span", { class: func.kind, title: func.name }, nameAndPlace(func.name, basename(func.module))),
  };
}

/** A bottom-up tree grows as it is looked at, so there the search goes outwards only so far. @param {CallNode} root @param {(func: Func) => boolean} matches @param {number} most */
function leadingTo(root, matches, most) {
  const found = new Set(), waiting = [root];
  for (let index = 0; index < Math.min(waiting.length, most); index++) {
    const node = waiting[index];
    for (let at = matches(node.func) ? node.parent : null; at && !found.has(at); at = at.parent) found.add(at);
    for (const child of node.children) waiting.push(child);
  }
  return found;
}

/**
 * @param {CallNode} focus
 * @param {Look} look
 * @param {object} options
 * @param {CallNode | null} options.selected
 * @param {boolean} options.isBottomUp
 * @param {((node: CallNode) => import("./types.js").Latency | undefined) | null} options.latencyOf
 * @param {(node: CallNode) => void} options.onSelect
 * @param {(node: CallNode) => void} options.onOpen
 */
export function treeTable(focus, look, { selected, isBottomUp, latencyOf, onSelect, onOpen }) {
  const above = new Set(selected?.parent?.path()), found = look.matches && leadingTo(focus, look.matches, isBottomUp ? SEARCHED_CALLERS : Infinity);
  /** @type {import("./table.js").Column<CallNode>[]} */
  const runs = !latencyOf ? [] : [
    { title: "Runs", kind: "number", help: "How often it was seen to enter the stack", cell: (node) => count(latencyOf(node)?.runs ?? 0).replace(/^0$/, "") },
    { title: "Mean run", kind: "number", help: "The conservative and the aggressive estimate", cell(node) {
      const figures = latencyOf(node);
      return !!figures?.runs && !figures.may_join_calls && !!figures.total_ns?.conservative && latency(figures.total_ns, figures.runs);
    } },
  ];
  return new Table({
    name: "Call tree",
    columns: [costColumn(look, "Total", "total"), costColumn(look, "Own", "own"),
      { title: "States", kind: "bar", cell: (node) => stateBar(node.states, node.total, look.whole) }, ...runs,
      nameColumn(look, isBottomUp ? "Function, then its callers" : "Function")],
    rows: focus.parent ? [focus] : focus.children,
    children: (node) => node.children,
    startsOpen: (node) => above.has(node) || node === focus || (found ? found.has(node) :
      node.func.kind === "process" ? node.total >= OPENS_ABOVE * focus.total :
        !isBottomUp && node.func.kind !== "kernel" && node.total >= OPENS_ABOVE * focus.total),
    onSelect, onOpen,
  });
}

/** @param {FlatRow[]} rows @param {Look} look @param {(row: FlatRow) => void} onSelect @param {(row: FlatRow) => void} onOpen */
export function flatTable(rows, look, onSelect, onOpen) {
  return new Table({
    name: "Functions",
    columns: [costColumn(look, "Own", "own"), { title: "Own states", kind: "bar", cell: (row) => stateBar(row.ownStates, row.own, look.whole) },
      costColumn(look, "Total", "total"), { title: "States", kind: "bar", cell: (row) => stateBar(row.states, row.total, look.whole) },
      nameColumn(look, "Function")],
    rows: rows.filter(({ func }) => look.matches?.(func) ?? true).sort((a, b) => b.own - a.own || b.total - a.total),
    onSelect, onOpen,
  });
}
