// Links from a finding to its code in the Profile view.
import { isExported } from "./api.js";
import { pathParameters } from "./calltree.js";
import { el } from "./dom.js";
import { frameLabel } from "./parts.js";
import { link } from "./state.js";

/** @typedef {import("./types.js").Frame} Frame */
/** @typedef {import("./types.js").Parameters} Parameters */

/** @param {string} process @param {Frame[]} frames @param {Parameters} [more] */
export const profileLink = (process, frames, more = {}) =>
  link({ ...more, view: "profile", show: null, direction: null, zoom: null, ...pathParameters(process, frames) });

/** @param {Frame} frame @param {number | null} [line] by default its costliest @param {Parameters} [more] */
export const sourceLink = (frame, line, more = {}) =>
  link({ ...more, view: "profile", show: "source", ...pathParameters("", [frame]), frame: null, line: line ? String(line) : null });

/** The culprit, as a link to its source if its line is known. @param {string} process @param {{frames: Frame[], culprit: number, task?: boolean}} path @param {Parameters} [state] */
export function placeLink(process, { frames, culprit, task }, state = {}) {
  const frame = frames[culprit], more = withMetric({ task }, state);
  return frame && el("a", { href: frame.line && !isExported ? sourceLink(frame, frame.line, more) : profileLink(process, frames.slice(0, culprit + 1), more) }, frameLabel(frame));
}

/** A task's frames are only in the metric of tasks. @param {{task?: boolean}} path @param {Parameters} more @returns {Parameters} */
export const withMetric = ({ task }, more) => task ? { ...more, metric: "task" } : more;
