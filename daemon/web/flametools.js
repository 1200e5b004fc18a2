// The controls that go with any flame graph or table of calls. They keep their values in the URL.
import { boundInput, boundMenu } from "./bound.js";
import { matchedCost, matcher } from "./calltree.js";
import { percent } from "./format.js";
import { get } from "./state.js";

/** @param {string} name the parameter @param {string} label */
export const searchField = (name, label) => boundInput(name, "input", {
  "type": "search", "aria-label": label, "placeholder": label, "spellcheck": "false", "title": "Any part of a name, or a /regular expression/",
});

/** @param {import("./calltree.js").CallNode} tree the part that is in sight */
export function searchResult(tree) {
  const matches = matcher(get("search")), cost = matches && matchedCost(tree, matches);
  return cost === null ? "" : cost ? `${percent(cost / tree.total)}${tree.parent ? " of the zoom" : ""} matches` : "No match";
}

export const thresholdMenu = () => boundMenu("Merge", [["", "nothing"], ...["0.1", "0.5", "1", "2.5", "5"].map((value) =>
  /** @type {import("./dom.js").Option} */ ([value, `under ${value}%`]))], "merge");

/** As a share. */
export const threshold = () => Math.min(Math.max(Number(get("merge")) / 100 || 0, 0), 1);
