// Trees of calls from samples: top-down, bottom-up, in time order, and flat.
import { home, identity } from "./bundle.js";
import { hash } from "./format.js";

/** @typedef {import("./bundle.js").Bundle} Bundle */
/** @typedef {import("./bundle.js").Func} Func */
/** @typedef {{from: number, to: number}} Rows */

const KEY_DIGITS = 4;
/** @type {Func} */
export const ALL = { id: -1, name: "all", module: "", kind: "process", hash: 0 };

/** @param {number} number */
const keyStep = (number) => (number % 36 ** KEY_DIGITS).toString(36).padStart(KEY_DIGITS, "0");

/** A function's name in URLs. @param {Func} func */
export const functionKey = (func) => func.hash.toString(36);

/**
 * The parameters that select a report's path in a top-down tree.
 * @param {string} process @param {import("./types.js").Frame[]} frames
 */
export function pathParameters(process, frames) {
  const hashes = frames.map((frame) => hash(identity(frame.function, home(frame))));
  if (process) hashes.unshift(hash(identity(process, null)));
  return { frame: hashes.map(keyStep).join(""), function: hashes.at(-1)?.toString(36) };
}

export class CallNode {
  /** @param {Func} func @param {CallNode | null} parent */
  constructor(func, parent) {
    this.func = func;
    this.parent = parent;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.total = 0;
    this.own = 0;
    /** The total's running, runnable and blocked parts. */
    this.states = [0, 0, 0];
    /** @type {CallNode[]} */
    this.known = [];
    /** Makes the children when they are first wanted. @type {(() => void) | null} */
    this.expand = null;
    /** In time order, how far into its parent it begins. Otherwise it follows its elder sibling. */
    this.offset = -1;
    /** In time order, when it was first seen. */
    this.time = -1;
    /** In a top-down tree, one of the bundle's stacks that lead here. */
    this.stack = 0;
    parent?.known.push(this);
  }

  get children() {
    const { expand } = this;
    this.expand = null;
    expand?.();
    return this.known;
  }

  /** From below the root down to this one. */
  path() {
    const nodes = [];
    for (let at = /** @type {CallNode} */ (this); at.parent; at = at.parent) nodes.push(at);
    return nodes.reverse();
  }

  /** Tells it from its siblings, in any selection that has it. */
  step() {
    return keyStep(this.func.hash + Math.max(this.time, 0));
  }

  /** A short name for its path, for URLs. */
  key() {
    return this.path().map((node) => node.step()).join("");
  }

  /** The node with that key below this root, or the nearest above it that exists. @param {string} key */
  find(key) {
    let at = /** @type {CallNode} */ (this);
    for (let i = 0; i < key.length; i += KEY_DIGITS) {
      const child = at.children.find((node) => node.step() === key.slice(i, i + KEY_DIGITS));
      if (!child) break;
      at = child;
    }
    return at;
  }

  /** The parts of its own cost, in a top-down tree. */
  ownStates() {
    const states = [...this.states];
    for (const child of this.known) for (let state = 0; state < 3; state++) states[state] -= child.states[state];
    return states;
  }
}

/** @param {CallNode} a @param {CallNode} b */
const byTotal = (a, b) => b.total - a.total || (a.func.name < b.func.name ? -1 : 1);

/** @param {{total: number, states: number[]}} sum @param {number} total @param {number[]} states */
function add(sum, total, states) {
  sum.total += total;
  for (let state = 0; state < 3; state++) sum.states[state] += states[state];
}

// An engine that first sees small integers here converts every node once a sum outgrows them.
for (let i = 0; i < 20; i++) Object.assign(new CallNode(ALL, null), { total: 0.5, own: 0.5 }).states[0] = 0.5;

/**
 * Processes by name, and their functions below them, as `dwell tree` has it.
 * @param {Bundle} bundle
 * @param {(row: number) => boolean} [wanted] by default, what counts under the bundle's metric
 * @param {Rows} [rows]
 */
export function topDown(bundle, wanted = (row) => bundle.counts[bundle.samples.kind[row]], rows = { from: 0, to: bundle.size }) {
  const { stack, thread, weight, kind } = bundle.samples, { parent, frame } = bundle.report.stacks;
  const root = new CallNode(ALL, null), nodes = [root];
  /** For each process's name, the nodes of its stacks. @type {Map<number, Map<number, CallNode>>} */
  const processes = new Map();
  /** Most stacks belong to one process, and need no map: the first that had each, and its node. */
  const owners = new Int32Array(parent.length).fill(-1), owned = /** @type {CallNode[]} */ (new Array(parent.length));
  /** @type {number[]} */
  const missing = [];
  /** Only for nodes with many children. @type {Map<CallNode, Map<Func, CallNode>>} */
  const indexes = new Map();

  /** @param {CallNode} above @param {Func} func */
  function childOf(above, func) {
    if (above.known.length === 16 && !indexes.has(above)) indexes.set(above, new Map(above.known.map((node) => [node.func, node])));
    const index = above.known.length >= 16 ? indexes.get(above) : null;
    let child = index?.get(func);
    for (let i = 0; !index && !child && i < above.known.length; i++) if (above.known[i].func === func) child = above.known[i];
    if (!child) {
      nodes.push(child = new CallNode(func, above));
      index?.set(func, child);
    }
    return child;
  }

  /** @param {number} row */
  function leafOf(row) {
    const name = bundle.report.threads.comm[thread[row]];
    let known = processes.get(name), node;
    if (!known) {
      const process = bundle.processOf(thread[row]);
      processes.set(name, known = new Map([[0, process.name ? childOf(root, process) : root]]));
    }
    for (let at = stack[row]; !(node = owners[at] === name ? owned[at] : known.get(at)); at = parent[at]) missing.push(at);
    for (let at; (at = missing.pop());) {
      node = childOf(node, bundle.functionOf(frame[at]));
      if (owners[at] < 0) {
        owners[at] = name;
        owned[at] = node;
      } else {
        known.set(at, node);
      }
      node.stack ||= at;
    }
    return node;
  }

  for (let row = rows.from; row < rows.to; row++) {
    if (!wanted(row)) continue;
    const leaf = leafOf(row), state = bundle.stateOf[kind[row]];
    leaf.own += weight[row];
    leaf.total += weight[row];
    if (state >= 0) leaf.states[state] += weight[row];
  }
  for (const node of nodes.reverse()) {
    if (node.parent) add(node.parent, node.total, node.states);
    if (node.known.length > 1) node.known.sort(byTotal);
  }
  return root;
}

/**
 * Depth first, without recursion: a stack can be thousands of frames deep.
 * @param {CallNode} root
 * @param {(node: CallNode) => boolean | void} enter false skips what is below it
 * @param {(node: CallNode) => void} [leave]
 */
export function walk(root, enter, leave) {
  const nodes = enter(root) === false ? [] : [root], next = [0];
  while (nodes.length) {
    const node = nodes[nodes.length - 1], child = node.children[next[next.length - 1]++];
    if (!child) {
      leave?.(node);
      nodes.pop();
      next.pop();
    } else if (enter(child) !== false) {
      nodes.push(child);
      next.push(0);
    }
  }
}

/** @typedef {{at: CallNode, total: number, states: number[]}} Trail some function's own cost, followed up to a caller */

/** @param {CallNode} node @param {Trail[]} trails */
function addCallers(node, trails) {
  /** @type {Map<Func, Trail[]>} */
  const groups = new Map();
  for (const trail of trails) {
    if (trail.at.func.kind === "process") continue;
    if (!groups.get(trail.at.func)?.push(trail)) groups.set(trail.at.func, [trail]);
  }
  for (const [func, group] of groups) {
    const child = new CallNode(func, node);
    for (const trail of group) add(child, trail.total, trail.states);
    child.own = node.func.kind === "process" ? child.total : 0;
    child.expand = () => addCallers(child, group.map((trail) => ({ ...trail, at: trail.at.parent ?? trail.at })));
  }
  node.known.sort(byTotal);
}

/**
 * Under each process the functions with cost of their own, and under those their callers. It is
 * made as it is looked at, since the whole can be far larger than the tree.
 * @param {CallNode} tree top-down
 */
export function bottomUp(tree) {
  /** @param {CallNode} from @param {CallNode | null} parent */
  function invert(from, parent) {
    const node = new CallNode(from.func, parent);
    add(node, from.total, from.states);
    node.expand = () => {
      /** @type {Trail[]} */
      const trails = [];
      walk(from, (at) => {
        if (at !== from && at.func.kind === "process") return !invert(at, node);
        if (at.own) trails.push({ at, total: at.own, states: at.ownStates() });
        return true;
      });
      addCallers(node, trails);
    };
    return node;
  }
  return invert(tree, null);
}

/** One thread's samples from left to right, with neighbours that agree joined. @param {Bundle} bundle @param {Rows} rows */
export function inTimeOrder(bundle, rows) {
  const { stack, thread, weight, kind, time } = bundle.samples;
  const root = new CallNode(ALL, null), open = [root];

  for (let row = rows.from; row < rows.to; row++) {
    const state = bundle.stateOf[kind[row]];
    // What is hidden still ends the calls before it.
    if (!bundle.counts[kind[row]] && state < 0) continue;
    const path = [ALL, bundle.processOf(thread[row]), ...bundle.framesOf(stack[row]).map((frame) => bundle.functionOf(frame))];
    let depth = 1;
    while (depth < open.length && open[depth].func === path[depth]) depth++;
    open.length = depth;
    if (!bundle.counts[kind[row]]) continue;
    for (; depth < path.length; depth++) {
      const parent = open[depth - 1];
      open.push(Object.assign(new CallNode(path[depth], parent), { offset: parent.total, time: time[row] }));
    }
    open[depth - 1].own += weight[row];
    for (const node of open) {
      node.total += weight[row];
      if (state >= 0) node.states[state] += weight[row];
    }
  }
  return root;
}

/** @typedef {{func: Func, own: number, total: number, states: number[], ownStates: number[], heaviest: CallNode}} FlatRow */

/** Each function's cost, as `dwell top` has it: a recursive call counts once. @param {CallNode} tree top-down */
export function flat(tree) {
  /** @type {Map<Func, FlatRow>} */
  const rows = new Map();
  /** How often each function is on the path. @type {number[]} */
  const open = [];
  walk(tree, (node) => {
    const { func } = node;
    if (func.kind === "process") return;
    let row = rows.get(func);
    if (!row) rows.set(func, row = { func, own: 0, total: 0, states: [0, 0, 0], ownStates: [0, 0, 0], heaviest: node });
    if (!open[func.id]) add(row, node.total, node.states);
    open[func.id] = (open[func.id] ?? 0) + 1;
    row.own += node.own;
    if (node.own) node.ownStates().forEach((ns, state) => { row.ownStates[state] += ns; });
    if (node.total > row.heaviest.total) row.heaviest = node;
  }, ({ func }) => {
    if (func.kind !== "process") open[func.id]--;
  });
  return rows;
}

/** The cost of all that passes through a function that matches. @param {CallNode} tree @param {(func: Func) => boolean} matches */
export function matchedCost(tree, matches) {
  let cost = 0;
  walk(tree, (node) => {
    if (!node.parent || !matches(node.func)) return true;
    cost += node.total;
    return false;
  });
  return cost;
}

/**
 * Finds any part of a name, in any case; between slashes, a regular expression.
 * @param {string} text
 * @returns {((named: {name: string}) => boolean) | null} null for no search
 */
export function matcher(text) {
  if (!text) return null;
  let pattern = new RegExp(text.replace(/[^\w\s]/g, "\\$&"), "i");
  try {
    if (/^\/.+\/$/.test(text)) pattern = new RegExp(text.slice(1, -1));
  } catch {
    // Half typed, most likely; as plain text it matches nothing.
  }
  return ({ name }) => pattern.test(name);
}
