// Runs and their lengths. The server infers them, and tells of the costliest contexts.
import { home, identity } from "./bundle.js";

/** @typedef {import("./types.js").TreeRow} TreeRow */

/** One view asks once. @type {WeakMap<import("./views.js").Context, Map<string, TreeRow>>} */
const indexes = new WeakMap();

/** @param {import("./types.js").TreeReport} report */
const index = ({ nodes }) => new Map(nodes.map((row) => [`${row.parent_id} ${row.parent_id ? identity(row.function, home(row)) : row.process}`, row]));

/**
 * @param {import("./views.js").Context} context
 * @returns {Promise<(node: import("./calltree.js").CallNode) => TreeRow | undefined>} for nodes of a top-down tree
 */
export async function latencies(context) {
  const rows = indexes.get(context) ?? index(await context.ask("tree"));
  indexes.set(context, rows);
  return (node) => {
    const path = node.path(), process = path[0]?.func.kind === "process" ? path.shift()?.func.name : "";
    return path.reduce((row, { func }) => row && rows.get(`${row.id} ${identity(func.name, func.module)}`), rows.get(`null ${process}`));
  };
}
