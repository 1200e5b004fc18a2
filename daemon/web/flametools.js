// The controls that go with any flame graph or table of calls. They keep their values in the URL.
import { matchedCost, matcher } from "./calltree.js";
import { el, menu } from "./dom.js";
import { percent } from "./format.js";
import { adjust, get } from "./state.js";

/** @param {string} name the parameter @param {string} label */
export function searchField(name, label) {
  const input = el("input", {
    "type": "search", "aria-label": label, "placeholder": label, "value": get(name), "spellcheck": "false",
    "title": "Any part of a name, or a /regular expression/", "oninput": () => adjust({ [name]: input.value }),
  });
  return input;
}

/** @param {import("./calltree.js").CallNode} tree top-down */
export function searchResult(tree) {
  const matches = matcher(get("search")), cost = matches && matchedCost(tree, matches);
  return cost === null ? "" : cost ? `${percent(cost / tree.total)} matches` : "No match";
}

export const thresholdMenu = () => menu("Merge", [["", "nothing"], ...["0.1", "0.5", "1", "2.5", "5"].map((value) =>
  /** @type {import("./dom.js").Option} */ ([value, `under ${value}%`]))], get("merge"), (merge) => adjust({ merge }));

/** As a share. */
export const threshold = () => Math.min(Math.max(Number(get("merge")) / 100 || 0, 0), 1);
