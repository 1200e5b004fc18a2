// The selection's totals, and how far they can be trusted. Always in sight.
import { STATES } from "./bundle.js";
import { el } from "./dom.js";
import { amount, count, counted, duration, moment, parseInstant, percent } from "./format.js";
import { STATE_WORDS, statesOf, sum, swatch } from "./parts.js";

const GOOD_ENOUGH = 0.9;

/** @param {string} text @param {boolean} isBad @param {string} title */
const badge = (text, isBad, title) => el("span", { class: isBad ? "badge warning" : "badge", title }, text);

/** @param {import("./types.js").Report["quality"]} quality */
function badges({ samples, lost, complete_stacks: complete, named_frames: named }) {
  const losses = Object.entries(lost ?? {}).filter(([, number]) => number);
  return [
    badge(counted(samples, "sample"), false, "What the figures rest on"),
    complete !== null && badge(`${percent(complete)} of stacks complete`, complete < GOOD_ENOUGH, "By weight, those unwound to their start"),
    named !== null && badge(`${percent(named)} of frames named`, named < GOOD_ENOUGH, "By weight; debug symbols name the rest"),
    lost && samples + losses.length > 0 && badge(losses.length ? `${count(sum(losses.map(([, number]) => number)))} lost` : "nothing lost", losses.length > 0,
      losses.map(([cause, number]) => `${cause}: ${count(number)}`).join("\n") || "No event was dropped"),
  ];
}

/** With the command line's options as this page calls them, and local times. @param {string} note */
export function reworded(note) {
  return note.replace("--idle shows", "“Idle waits” shows").replace(" with --since and --until", " time")
    .replace("another --metric", "another metric").replace("; `dwell labels` lists what there is", "")
    .replace("use --normalize none", "compare them as totals").replace("use --normalize second", "compare them per second")
    .replace(" with --until", "").replace(" with --baseline, --baseline-since or --baseline-select", " above")
    .replace(/\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z/g, (text) => Number.isNaN(Date.parse(text)) ? text : moment(parseInstant(text)));
}

/** @param {string[]} notes */
export const noteList = (notes) => notes.length > 0 && el("ul", { class: "notes" }, notes.map((note) => el("li", {}, reworded(note))));

/** An exported page's samples were noted for one metric, so only what is said of their merging still holds. @param {import("./bundle.js").Bundle} bundle */
export function barNotes({ header, report }) {
  return [...new Set([...header.quality.notes, ...report.quality.notes.filter((note) => note.startsWith("There are too many"))])];
}

/** @param {import("./bundle.js").Bundle} bundle */
export function summary(bundle) {
  const { header } = bundle, states = statesOf(header.states), { idle_hidden_ns: idle } = header.quality;
  const notes = barNotes(bundle), list = noteList(notes);
  return [
    el("div", { class: "totals" },
      el("span", {}, el("strong", {}, amount(header.total, header.unit)), header.thread_count > 0 && ` in ${counted(header.thread_count, "thread")}`),
      states.map((ns, state) => ns > 0 && swatch(STATES[state], `${percent(ns / sum(states))} ${STATE_WORDS[state]}`)),
      header.window.gaps.length > 0 && el("span", { class: "place" }, `${duration(header.window.captured_ns ?? 0)} of ${duration(bundle.length)} was captured`),
      idle > 0 && el("span", { class: "place" }, `${duration(idle)} idle is hidden`)),
    el("div", { "class": "quality", "role": "group", "aria-label": "Quality" }, badges(header.quality),
      notes.length > 1 && el("details", { class: "popup right" }, el("summary", { class: "badge warning" }, counted(notes.length, "note")), el("div", {}, list))),
    notes.length === 1 && list,
  ];
}

/**
 * The notes of reports that the bar does not show already. Whatever draws a report draws these with it.
 * @param {import("./bundle.js").Bundle} bundle @param {...import("./types.js").Report} reports
 */
export function otherNotes(bundle, ...reports) {
  const shown = barNotes(bundle), notes = new Set(reports.flatMap((report) => report.quality.notes));
  return noteList([...notes].filter((note) => !shown.includes(note)));
}

/** Why a report has nothing. @param {import("./types.js").Report} report */
export const reasons = (report) => report.quality.notes.map(reworded);
