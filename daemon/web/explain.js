// The selected call path, with a line on what each function does.
import { button, el, fill, later } from "./dom.js";
import { sourceLink } from "./links.js";
import { percent, wholeOf } from "./format.js";
import { otherNotes } from "./summary.js";

/** @typedef {import("./bundle.js").Bundle} Bundle */
/** @typedef {import("./types.js").ExplainReport} ExplainReport */
/** @typedef {import("./types.js").Summarized} Summarized */

const SHOWN_CALLERS = 12;

/** @type {Record<string, string>} */
const ORIGINS = { comment: "From its comment", signature: "Its signature", line: "Its line", kind: "From its name", model: "Written by a model" };

/** @param {ExplainReport} report @param {Summarized} frame @param {...import("./dom.js").Child} more */
function entry(report, frame, ...more) {
  const { summary, summary_from: from } = frame, isCode = from === "signature" || from === "line";
  return el("li", {},
    el("div", {}, el(frame.line ? "a" : "span", { class: "name", href: !!frame.line && sourceLink(frame, frame.line), title: frame.function }, frame.function),
      el("span", { class: "place" }, percent(frame.cost / wholeOf(report)))),
    el("p", { class: isCode ? "name place" : from === "kind" || !summary ? "place" : null, title: ORIGINS[from ?? ""] },
      from === "model" && el("span", { class: "badge" }, "model-written"), summary ?? "no source"), ...more);
}

/** @param {Bundle} bundle @param {ExplainReport} report */
function path(bundle, report) {
  const items = report.frames.map((frame, index) => {
    const others = frame.callees.filter((callee) => !callee.on_path), isLast = index === report.frames.length - 1;
    return entry(report, frame, isLast && el("p", { class: "place" }, `Spends ${frame.spends}.`),
      others.length > 0 && el("ul", { "aria-label": `Other calls of ${frame.function}` }, others.map((callee) => entry(report, callee))));
  });
  const starters = report.frames.findIndex(({ summary_from: from }) => from !== "kind");
  const folded = items.splice(0, Math.max(items.length - SHOWN_CALLERS, starters > 1 ? starters : 0));
  const more = el("li", {}, button(`${folded.length} callers above`, () => more.replaceWith(...folded), { class: "link" }));
  return [el("ol", { class: "explained" }, folded.length > 0 && more, items), otherNotes(bundle, report)];
}

/** @param {ExplainReport} report */
const suggestion = (report) => report.suggestion ?
  [el("span", { class: "badge" }, "model-written, not checked"), el("p", { class: "suggestion" }, report.suggestion)] :
  el("p", { class: "alarm" }, report.quality.notes.findLast((note) => note.includes("model")));

/**
 * What the source says comes at once, and a model's words when they are ready.
 * @param {import("./views.js").Context} context @param {string} key of a node in the top-down tree
 */
export async function pathSummary(context, key) {
  /** @type {ExplainReport} */
  const plain = await context.ask("explain", { path: key, plain: "1" }), list = el("div", {}, path(context.bundle, plain));
  if (!plain.model) return list;
  const fix = el("div", {}, button("Suggest a fix", () => fill(fix, later(context.ask("explain", { path: key, suggest: "1" }).then(suggestion)))));
  return [list, later(context.ask("explain", { path: key }).then((report) => fill(list, path(context.bundle, report)) && fix))];
}
