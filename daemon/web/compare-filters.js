// The functions and threads that the views over time are narrowed to.
import { askCpus, chosen, following, sideNotes, threadsOf } from "./compare-runs.js";
import { button, el, fill } from "./dom.js";
import { count } from "./format.js";
import { go, watch } from "./state.js";

/** @typedef {import("./compare-runs.js").Pair} Pair */
/** @typedef {import("./dom.js").Child} Child */

const MAX_SHOWN = 100, MAX_CHOSEN = 32;

/** @param {string} title @param {string} name the parameter @param {string[]} values @param {AbortSignal} signal */
function checklist(title, name, values, signal) {
  const summary = el("summary", { "aria-label": title }), list = el("div", { class: "checklist" });
  const find = el("input", { "type": "search", "placeholder": "Find", "aria-label": `Find ${title.toLowerCase()}`, "oninput": () => show() });
  const toggle = (/** @type {string} */ value) => {
    const others = chosen(name).filter((other) => other !== value);
    go({ [name]: (others.length < chosen(name).length ? others : [...others, value]).join("\n") });
  };
  function mark() {
    const now = chosen(name);
    summary.textContent = `${title}: ${now.length > 1 ? now.length : now[0]?.slice(0, 30) ?? "all"}`;
    for (const box of list.querySelectorAll("input")) {
      box.checked = now.includes(box.value);
      box.disabled = !box.checked && now.length >= MAX_CHOSEN;
    }
  }
  function show() {
    const found = [...new Set([...chosen(name), ...values])].filter((value) => value.toLowerCase().includes(find.value.toLowerCase()));
    fill(list, found.slice(0, MAX_SHOWN).map((value) =>
      el("label", { class: "field" }, el("input", { type: "checkbox", value, onchange: () => toggle(value) }), el("code", {}, value))),
    found.length > MAX_SHOWN && el("p", { class: "place" }, `Type to find ${count(found.length - MAX_SHOWN)} more.`),
    !found.length && el("p", { class: "place" }, "None"));
    mark();
  }
  show();
  watch([name], signal, mark);
  return el("details", { class: "popup right" }, summary,
    el("div", {}, el("div", { class: "tools" }, find, button("Clear", () => go({ [name]: null }), { class: "quiet" })), list));
}

/** @param {Pair} pair @param {AbortSignal} signal */
export function filters({ diff, runs }, signal) {
  const weight = (/** @type {import("./compare-runs.js").FunctionChange} */ { total }) => Math.max(total.cost, total.baseline);
  const functions = diff.functions.toSorted((a, b) => Number(!!a.kernel) - Number(!!b.kernel) || weight(b) - weight(a));
  return [checklist("Functions", "through", functions.map((row) => row.function), signal),
    checklist("Threads", "threads", runs.flatMap((run) => [...threadsOf(run).keys()]), signal)];
}

/**
 * Holds what is drawn from the filtered reports, and draws it anew when a filter changes.
 * @param {Pair} pair @param {AbortSignal} signal
 * @param {(reports: import("./compare-runs.js").CpusReport[], signal: AbortSignal) => Child | Child[]} draw
 */
export function filtered(pair, signal, draw) {
  return following(["through", "threads"], signal, async (latest) => {
    const reports = await askCpus(pair, true);
    return [sideNotes(pair, reports), draw(reports, latest)].flat();
  });
}
