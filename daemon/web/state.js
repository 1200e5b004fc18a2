// All that the page shows is named in the fragment of its URL, so a link shows the same.

/** @typedef {import("./types.js").Parameters} Parameters */

/** The parameters that every query gets. The others belong to views. */
export const SELECTION = ["source", "since", "until", "metric", "idle", "select"];

/** @type {Set<() => void>} */
const watchers = new Set();
let current = new URLSearchParams(location.hash.slice(1));

/** What an exported page shows unless its URL says otherwise. */
const defaults = new URLSearchParams(document.documentElement.dataset.defaults);

/** "" if it is not set. @param {string} name */
export const get = (name) => current.get(name) ?? defaults.get(name) ?? "";

/** Only RFC 3339 and a time since boot are sure to mean the same later, and in another zone. @param {string} time */
export const isRelative = (time) => !!time && !/^boot\+|^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/.test(time);

/** @returns {Parameters} */
export const selection = () => Object.fromEntries(SELECTION.map((name) => [name, get(name) || null]));

/** The fragment after these changes; null or "" removes a parameter. @param {Parameters} changes */
export function link(changes) {
  const next = new URLSearchParams(current);
  for (const [name, value] of Object.entries(changes)) {
    if ((value ?? "") === (defaults.get(name) ?? "")) next.delete(name);
    else next.set(name, value ?? "");
  }
  return `#${next.toString().replaceAll("%3A", ":")}`;
}

function notify() {
  const next = new URLSearchParams(location.hash.slice(1));
  if (next.toString() === current.toString()) return;
  current = next;
  for (const watcher of [...watchers]) if (watchers.has(watcher)) watcher();
}

/** A step that Back undoes. @param {Parameters} changes */
export function go(changes) {
  if (link(changes) !== link({})) history.pushState(null, "", link(changes));
  notify();
}

/** One of many small changes, such as a key typed. Back undoes those of the same parameters together. @param {Parameters} changes */
export function adjust(changes) {
  const group = Object.keys(changes).sort().join();
  if (link(changes) !== link({})) history[history.state === group ? "replaceState" : "pushState"](group, "", link(changes));
  notify();
}

/** Spells out what the URL left to the page, so it is no step. @param {Parameters} changes */
export function complete(changes) {
  history.replaceState(history.state, "", link(changes));
  notify();
}

/** The parameters that belong to views. */
export const viewState = () => new URLSearchParams([...current].filter(([name]) => !SELECTION.includes(name))).toString();

/**
 * Calls back whenever one of the parameters changes, until the signal aborts.
 * @param {string[] | null} names null for any
 * @param {AbortSignal | null} signal
 * @param {() => void} callback
 */
export function watch(names, signal, callback) {
  const read = () => names ? JSON.stringify(names.map(get)) : current.toString();
  let last = read();
  const watcher = () => {
    if (last === read()) return;
    last = read();
    callback();
  };
  if (!signal?.aborted) watchers.add(watcher);
  signal?.addEventListener("abort", () => watchers.delete(watcher));
}

/** The filter with one more condition. @param {string} label @param {string} value */
export function narrowed(label, value) {
  const matcher = `${label}="${value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`;
  const others = get("select").trim().replace(/^\{|,?\s*\}$/g, "");
  return others.includes(matcher) ? get("select") : `{${others}${others && ","}${matcher}}`;
}

addEventListener("hashchange", notify);
addEventListener("popstate", notify);
