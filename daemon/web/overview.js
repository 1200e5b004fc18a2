// When the time went, to whom, and which code to look at.
import { answer, askIncidents } from "./answer.js";
import { isExported } from "./api.js";
import { boundChoice, boundMenu } from "./bound.js";
import { button, card, el, empty, fill, later } from "./dom.js";
import { findings } from "./findings.js";
import { parseInstant, period } from "./format.js";
import { heatMap } from "./heatmap.js";
import { lacksRuns, lacksWaits } from "./lacks.js";
import { get, go, watch } from "./state.js";
import { stuck } from "./stuck.js";
import { reasons } from "./summary.js";
import { timeChart } from "./timechart.js";

/** @typedef {import("./views.js").Context} Context */
/** @typedef {import("./dom.js").Option} Option */
/** @typedef {Promise<import("./types.js").IncidentsReport> | null} Incidents */

/** @type {Option[]} */
const GROUPS = [["service_name", "service"], ["comm", "process"], ["thread", "thread name"], ["user", "user"],
  ["container_name", "container"], ["pod", "pod"], ["namespace", "namespace"], ["host", "host"]];
/** @type {Option[]} */
const ESTIMATES = [["", "cost"], ["conservative", "latency, conservative"], ["aggressive", "latency, aggressive"]];

/** @param {string} text */
const hint = (text) => !isExported && el("span", { class: "place" }, text);

/** @param {Context} context @param {Incidents} asked */
function overTime({ bundle, signal }, asked) {
  /** @type {import("./types.js").Incident[]} */
  let incidents = [];
  const variety = (/** @type {string} */ label) => new Set(bundle.report.threads[label].slice(1)).size;
  const groups = GROUPS.filter(([label], index) => index < 3 || variety(label) > 1);
  const place = el("div"), save = el("span");
  // One program is one service, and then its threads say more.
  const chosen = () => (groups.find(([label]) => label === get("by")) ?? groups.find(([label]) => variety(label) > 1) ?? groups[0])[0];
  const draw = () => {
    const plot = timeChart(bundle, chosen(), incidents);
    fill(place, plot.element);
    fill(save, plot.saveButton());
  };
  draw();
  watch(["by"], signal, draw);
  asked?.then((report) => (incidents = report.incidents).length && draw(), () => {});
  return card("Over time", [hint("Drag to select"), boundMenu("By", groups, "by", chosen), save], place);
}

/** As an incident's link names it. */
function baseline() {
  const times = { "baseline-since": get("baseline-since"), "baseline-until": get("baseline-until") };
  return !isExported && !get("baseline") && Object.values(times).every(Boolean) ? times : null;
}

/** @param {import("./types.js").RankReport} report */
function baselineLine(report) {
  const window = report.baseline?.window;
  return !!window && el("div", { class: "tools" }, el("span", { class: "place" }, `Only what grew since ${period(parseInstant(window.start), parseInstant(window.end), 0)}.`),
    button("Show all", () => go({ "baseline-since": null, "baseline-until": null }), { class: "link" }));
}

/** @param {Context} context @param {Promise<import("./types.js").RankReport>} plain */
function ranking(context, plain) {
  const { ask, bundle, signal } = context;
  const place = el("div"), estimates = el("footer");
  /** @type {Record<string, string | null>} */
  const lacks = { "": null, "slow": lacksRuns(bundle), "stuck": lacksWaits(bundle) ?? lacksRuns(bundle) };
  const draw = () => {
    const list = get("list"), takesEstimate = !list && bundle.hasTimes && bundle.metric === "wall" && !isExported;
    const estimate = takesEstimate ? get("estimate") : "", isPlain = !list && !estimate;
    fill(estimates, takesEstimate && boundMenu("Rank by", ESTIMATES, "estimate"));
    fill(place, lacks[list] ? empty("This file cannot say", lacks[list]) : later(list === "stuck" ? stuck(context) :
      (isPlain ? plain : ask("rank", { slow: list === "slow" ? "1" : null, estimate })).then((report) => [baselineLine(report), ...findings(bundle, report, isPlain)])));
  };
  draw();
  watch(["list", "estimate"], signal, draw);
  const lists = boundChoice("Ranking", [["", "Costliest"], ["slow", "Slow runs"], ["stuck", "Stuck"]], "list");
  Object.values(lacks).forEach((reason, index) => reason && Object.assign(lists.children[index], { disabled: true, title: reason }));
  return card("Where to look", [lists], place, estimates);
}

/** @param {Context} context @param {Incidents} incidents */
function charts(context, incidents) {
  const { bundle } = context;
  if (!bundle.header.total) return card("Over time", [], empty("Nothing to draw", ...reasons(bundle.header)));
  if (!bundle.hasTimes) return null;
  const map = heatMap(bundle);
  return el("div", { class: "column" }, overTime(context, incidents), card("Heat map", [hint("Time runs down each column"), map.saveButton()], map.element));
}

/** @type {import("./views.js").View} */
export const overview = {
  name: "overview",
  title: "Overview",
  parameters: ["baseline-since", "baseline-until"],
  render(context) {
    const plain = context.ask("rank", baseline() ?? {}), incidents = askIncidents(context);
    return el("div", { class: "column" }, answer(context, plain, incidents), el("div", { class: "overview" }, charts(context, incidents), ranking(context, plain)));
  },
};
