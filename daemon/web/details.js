// The panel about the selected frame. To add to it, add a function to `sections`.
import { isExported } from "./api.js";
import { functionKey, walk } from "./calltree.js";
import { button, el, facts, later } from "./dom.js";
import { pathSummary } from "./explain.js";
import { runsText } from "./findings.js";
import { amount, basename, count, latency, percent } from "./format.js";
import { latencies } from "./latencies.js";
import { stateBar, stateLines } from "./parts.js";
import { adjust } from "./state.js";
import { wakerList } from "./wakers.js";

/** @typedef {import("./calltree.js").CallNode} CallNode */
/** @typedef {import("./bundle.js").Func} Func */
/** @typedef {import("./dom.js").Child} Child */

/**
 * @typedef {object} Subject
 * @property {import("./views.js").Context} context
 * @property {CallNode} tree top-down
 * @property {Func} func
 * @property {import("./calltree.js").FlatRow | undefined} everywhere its cost on all paths; none for a process
 * @property {CallNode} node in the tree: the selected call, or else the function's costliest.
 *   `context.bundle.stack(node.stack)` gives its frames, with their files and lines.
 * @property {boolean} isCall whether that call was selected, rather than the function
 */

/** @typedef {(subject: Subject) => Child | Child[]} Section */

const SHOWN = 6;

/** @param {string} title @param {...(Child | Child[])} body */
export const section = (title, ...body) => el("section", { "aria-label": title }, el("h3", {}, title), ...body);

/** @param {Subject} subject @param {number} cost */
const costText = ({ context, tree }, cost) => `${amount(cost, context.bundle.unit)} (${percent(cost / tree.total)})`;

/** @param {Subject} subject @param {{total: number, own: number, states: number[]}} cost */
function costs(subject, { total, own, states }) {
  return [facts([["total", costText(subject, total)], ["own", costText(subject, own)]]), stateBar(states, total, total), ...stateLines(states)];
}

/** @type {Section} */
function thisCall(subject) {
  const { context, node, isCall, everywhere } = subject;
  if (!isCall) return null;
  return section(everywhere ? "On this path" : "Process", costs(subject, node),
    everywhere && context.bundle.hasTimes && later(latencies(context).then((latencyOf) => {
      const figures = latencyOf(node), runs = figures && runsText(figures), isSpread = !!runs && (figures.runs ?? 0) > 1;
      return facts([["runs", runs], ["median", isSpread && figures.p50_ns && latency(figures.p50_ns)], ["p99", isSpread && figures.p99_ns && latency(figures.p99_ns)]]);
    })));
}

/** @type {Section} */
function allCalls(subject) {
  const { everywhere, node, isCall } = subject;
  return everywhere && !(isCall && everywhere.total === node.total) && section("On all paths", costs(subject, everywhere));
}

/** @param {Func} func */
const functionLink = (func) => button(func.name, () => adjust({ function: functionKey(func), frame: null, line: null }), { class: "link name", title: func.name });

/** @template Key @param {Pick<Subject, "context">} subject @param {string} title @param {Map<Key, number>} weights @param {(key: Key) => Child} label */
function ranked(subject, title, weights, label, shown = SHOWN) {
  const order = [...weights].sort((a, b) => b[1] - a[1]);
  return order.length > 0 && section(title, el("ol", { class: "ranked" }, order.slice(0, shown).map(([key, cost]) =>
    el("li", {}, el("b", {}, amount(cost, subject.context.bundle.unit)), label(key)))),
  order.length > shown && el("div", { class: "place" }, `and ${count(order.length - shown)} more`));
}

/** For each stack, the innermost frame that it has of the function, or 0. @param {Subject} subject */
function innermostFrames({ context: { bundle }, func }) {
  const { parent, frame } = bundle.report.stacks, found = new Uint32Array(parent.length);
  for (let stack = 1; stack < parent.length; stack++) found[stack] = bundle.functionOf(frame[stack]) === func ? frame[stack] : found[parent[stack]];
  return found;
}

/** @type {Section} */
function linesAndWakers(subject) {
  const { bundle } = subject.context, { stack, kind, weight } = bundle.samples, { line, file } = bundle.report.frames;
  const frames = innermostFrames(subject), wanted = (/** @type {number} */ row) => bundle.counts[kind[row]] && frames[stack[row]] > 0;
  /** @type {Map<string, number>} */
  const lines = new Map();
  for (let row = 0; row < bundle.size; row++) {
    const frame = frames[stack[row]], where = wanted(row) && line[frame] && `${basename(bundle.strings[file[frame]])}:${line[frame]}`;
    if (where) lines.set(where, (lines.get(where) ?? 0) + weight[row]);
  }
  const wakers = wakerList(bundle, wanted);
  return [ranked(subject, "Lines", lines, (where) => el("span", { class: "name" }, where)), wakers && section("Woken by", wakers)];
}

/** A recursive function's callers are those of its outermost calls. @type {Section} */
function neighbours(subject) {
  /** @type {Map<Func, number>[]} */
  const [callers, callees] = [new Map(), new Map()];
  const add = (/** @type {Map<Func, number>} */ to, /** @type {Func} */ func, /** @type {number} */ cost) => to.set(func, (to.get(func) ?? 0) + cost);
  walk(subject.tree, (node) => {
    if (node.func !== subject.func || !node.parent) return true;
    if (node.parent.func.kind !== "process") add(callers, node.parent.func, node.total);
    for (const child of node.children) add(callees, child.func, child.total);
    return false;
  });
  return [ranked(subject, "Callers", callers, functionLink), ranked(subject, "Callees", callees, functionLink)];
}

/** @type {Section} */
function callPath({ context, node, everywhere, isCall }) {
  return everywhere && !isExported && section(isCall ? "Call path" : "Its costliest path", later(pathSummary(context, node.key())));
}

/** @type {Section[]} */
const sections = [
  thisCall,
  allCalls,
  callPath,
  linesAndWakers,
  neighbours,
];

/** What the panel shows while nothing is selected. @param {Subject["context"]} context @param {import("./calltree.js").FlatRow[]} rows */
export function costliest(context, rows) {
  const own = new Map(rows.filter((row) => row.own).map((row) => [row.func, row.own]));
  return [ranked({ context }, "Most cost of their own", own, functionLink, 3 * SHOWN),
    el("section", { class: "place" }, "Click a frame for its path, lines, callers and wakers. Double-click to zoom in.")];
}

/** @param {Subject} subject @param {Child[]} actions */
export function details(subject, actions) {
  const { func } = subject;
  return [
    el("header", {}, el("h2", { class: "name" }, func.name), button("Close", () => adjust({ function: null, frame: null }), { class: "quiet" })),
    el("div", { class: "place" }, func.module), el("div", { class: "tools" }, actions),
    ...sections.flatMap((make) => make(subject)),
  ];
}
