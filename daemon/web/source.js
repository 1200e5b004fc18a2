// A function's file, with the cost of each line and links along its calls.
import { isExported } from "./api.js";
import { el, empty, later } from "./dom.js";
import { runsText } from "./findings.js";
import { sourceLink } from "./links.js";
import { amount, percent, place, wholeOf } from "./format.js";
import { stateBar, statesOf } from "./parts.js";
import { otherNotes, reasons } from "./summary.js";

/** @typedef {import("./types.js").Listing} Listing */
/** @typedef {import("./types.js").SourceReport} SourceReport */
/** @typedef {import("./types.js").ListedFunction} ListedFunction */

const MAX_LINES = 4000, MAX_COLUMNS = 500, SHOWN_LINKS = 4, HOT = 0.05;

/** @param {SourceReport} report @param {import("./types.js").Neighbour[]} some @param {boolean} areCallers */
function links(report, some, areCallers) {
  return some.filter((other) => !other.function.startsWith("[")).slice(0, SHOWN_LINKS).map((other) => el("a", { href: sourceLink(other, areCallers ? other.line : null), title: `${other.function} ${place(other)}` },
    `${areCallers ? "←" : "→"} ${other.function}`, el("span", { class: "place" }, ` ${percent(other.cost / wholeOf(report))}`)));
}

/** @param {SourceReport} report @param {ListedFunction} func */
function lens(report, func) {
  const runs = runsText(func), shares = `${percent(func.total / wholeOf(report))} in all, ${percent(func.own / wholeOf(report))} own`;
  return el("tr", { class: "lens" }, el("td", { colspan: 4 }),
    el("td", {}, el("b", {}, func.function), ` ${shares}`, links(report, func.callers, true), runs && el("div", {}, `runs: ${runs}`)));
}

/** The numbers of the lines to show. @param {Listing} listing @param {string[] | undefined} texts @param {number} around */
function shownLines(listing, texts, around) {
  if (!texts) return listing.lines.map(({ line }) => line);
  const first = Math.max(Math.min(around - MAX_LINES / 2, texts.length - MAX_LINES + 1), 1);
  return Array.from({ length: Math.min(texts.length, MAX_LINES) }, (_, index) => first + index);
}

/** @param {SourceReport} report @param {Listing} listing @param {number} marked */
function table(report, listing, marked) {
  const texts = listing.source?.status === "stale" ? undefined : listing.text?.replace(/\n$/, "").split("\n");
  const costs = new Map(listing.lines.map((cost) => [cost.line, cost])), most = listing.lines.reduce((max, { total }) => Math.max(max, total), 1);
  const calls = listing.functions.flatMap(({ callees }) => callees);
  const start = (/** @type {ListedFunction} */ func) => (texts && func.definition?.first) || func.line;
  const number = (value = 0) => el("td", { class: "number" }, value > 0 && [amount(value, report.unit), el("span", { class: "percent place" }, percent(value / wholeOf(report)))]);
  const rows = shownLines(listing, texts, marked).flatMap((line) => {
    const cost = costs.get(line), isHot = !!cost && cost.total >= HOT * wholeOf(report);
    return [...listing.functions.filter((func) => start(func) === line).map((func) => lens(report, func)),
      el("tr", { "class": isHot && "hot", "aria-selected": String(line === marked) }, number(cost?.own), number(cost?.total),
        el("td", { class: "bar" }, cost && stateBar(statesOf(cost.total_states), cost.total, most)), el("td", { class: "number place" }, String(line)),
        el("td", {}, el("code", {}, texts?.[line - 1].slice(0, MAX_COLUMNS)), cost && links(report, calls.filter((call) => call.call_line === line), false)))];
  });
  return el("div", { class: "table source", tabindex: 0 }, el("table", { "aria-label": "Source" },
    el("thead", {}, el("tr", {}, ["Own", "Total", "States", "Line", ""].map((title, index) => el("th", { class: index !== 2 && "number" }, title)))),
    el("tbody", {}, rows)), !!texts && texts.length > MAX_LINES && el("p", { class: "place" }, `Only the ${MAX_LINES} lines around this function are shown.`));
}

/** @param {import("./bundle.js").Bundle} bundle @param {SourceReport} report @param {number} wanted a line, or 0 for the function's costliest */
function listingView(bundle, report, wanted) {
  const { listing } = report, subject = listing?.functions.find((func) => func.subject);
  if (!listing || !subject) return empty("Nothing to show", ...reasons(report));
  if (!listing.lines.length) {
    return [empty(`${subject.function} has no source lines`, subject.kernel ? "It is part of the kernel." : "Build it with -g, or install its debug files."), otherNotes(bundle, report)];
  }
  const lines = table(report, listing, wanted || (subject.line ?? 0));
  const problem = listing.source?.problem;
  requestAnimationFrame(() => {
    const row = /** @type {HTMLElement | null} */ (lines.querySelector('[aria-selected="true"]'));
    lines.scrollTop = (row?.offsetTop ?? 0) - lines.clientHeight / 2;
  });
  return [el("p", { class: "name file" }, listing.source?.path ?? listing.file), problem && el("p", { class: "alarm" }, problem), otherNotes(bundle, report), lines];
}

/** @param {import("./views.js").Context} context @param {import("./bundle.js").Func | undefined} func @param {number} line */
export function source(context, func, line) {
  if (isExported) return empty("An exported page holds no source", "Open the recording with `dwell view --source-root DIR`.");
  if (!func) return empty("No function is selected", "Choose one in the panel, or in another display.");
  return later(context.ask("source", { function: func.name, module: func.module }).then((report) => listingView(context.bundle, report, line)));
}
