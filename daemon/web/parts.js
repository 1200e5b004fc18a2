// Small pieces that several views show.
import { STATES } from "./bundle.js";
import { el } from "./dom.js";
import { duration, percent, place } from "./format.js";

/** @typedef {import("./types.js").Frame} Frame */

export const STATE_WORDS = ["running", "waiting for a CPU", "blocked"];

/** @param {import("./types.js").States} states */
export const statesOf = (states) => [states.cpu_ns, states.runnable_ns, states.blocked_ns];

/** @param {number[]} values */
export const sum = (values) => values.reduce((a, b) => a + b, 0);

/** "62.0% running, 38.0% blocked". @param {number[]} states */
export function statesText(states) {
  return states.map((ns, state) => ({ ns, state })).filter(({ ns }) => ns > 0).sort((a, b) => b.ns - a.ns)
    .map(({ ns, state }) => `${percent(ns / sum(states))} ${STATE_WORDS[state]}`).join(", ");
}

/**
 * A bar as long as value is of whole, split by state.
 * @param {number[]} states @param {number} value @param {number} whole
 */
export function stateBar(states, value, whole) {
  const parts = sum(states) ? states : [0, 0, 0, value];
  return el("span", { class: "bar", title: statesText(states) }, parts.map((ns, state) => ns > 0 &&
    el("span", { class: STATES[state] ?? "other", style: { width: `${100 * ns / whole}%` } })));
}

/** @param {string} name a class with a colour @param {...import("./dom.js").Child} label */
export const swatch = (name, ...label) => el("span", { class: "key" }, el("i", { class: name }), label);

/** Each state with its time. @param {number[]} states */
export function stateLines(states) {
  return states.map((ns, state) => ns > 0 && el("div", {}, swatch(STATES[state], `${duration(ns)} ${STATE_WORDS[state]}`)));
}

/** @param {string} name @param {string} where */
export function nameAndPlace(name, where) {
  return [el("span", { class: "name" }, name), where && !name.startsWith(where) && el("span", { class: "place" }, ` ${where}`)];
}

/** @param {Frame} frame */
export const frameLabel = (frame) => nameAndPlace(frame.function, place(frame));

/** Innermost first, as debuggers show it, with the kernel's frames folded. @param {Frame[]} frames @param {(index: number) => import("./dom.js").Child} [linkTo] */
export function stackList(frames, linkTo) {
  const list = (/** @type {Frame[]} */ some) => el("ol", { class: "stack" },
    some.toReversed().map((frame) => el("li", { title: frame.function }, linkTo?.(frames.indexOf(frame)) ?? frameLabel(frame))));
  const split = frames.findLastIndex((frame) => !frame.kernel) + 1;
  if (!split || frames.length - split < 3) return list(frames);
  return el("div", {}, el("details", {}, el("summary", {}, `${frames.length - split} kernel frames`), list(frames.slice(split))),
    list(frames.slice(0, split)));
}
