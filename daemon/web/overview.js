// When the time went, to whom, and which code to look at.
import { isExported } from "./api.js";
import { card, choice, el, empty, fill, later, menu } from "./dom.js";
import { findings } from "./findings.js";
import { heatMap } from "./heatmap.js";
import { adjust, get, watch } from "./state.js";
import { stuck } from "./stuck.js";
import { reasons } from "./summary.js";
import { timeChart } from "./timechart.js";

/** @typedef {import("./views.js").Context} Context */
/** @typedef {import("./dom.js").Option} Option */

/** @type {Option[]} */
const GROUPS = [["service_name", "service"], ["comm", "process"], ["thread", "thread name"], ["user", "user"],
  ["container_name", "container"], ["pod", "pod"], ["namespace", "namespace"], ["host", "host"]];
/** @type {Option[]} */
const ESTIMATES = [["", "cost"], ["conservative", "latency, conservative"], ["aggressive", "latency, aggressive"]];

/** @param {string} text */
const hint = (text) => !isExported && el("span", { class: "place" }, text);

/** @param {Context} context */
function overTime({ bundle, signal }) {
  const variety = (/** @type {string} */ label) => new Set(bundle.report.threads[label].slice(1)).size;
  const groups = GROUPS.filter(([label], index) => index < 3 || variety(label) > 1);
  const place = el("div"), save = el("span");
  // One program is one service, and then its threads say more.
  const chosen = () => (groups.find(([label]) => label === get("by")) ?? groups.find(([label]) => variety(label) > 1) ?? groups[0])[0];
  const draw = () => {
    const plot = timeChart(bundle, chosen());
    fill(place, plot.element);
    fill(save, plot.saveButton());
  };
  draw();
  watch(["by"], signal, draw);
  return card("Over time", [hint("Drag to select"), menu("By", groups, chosen(), (by) => adjust({ by })), save], place);
}

/** @param {Context} context */
function ranking(context) {
  const { ask, bundle, signal } = context;
  const place = el("div"), estimates = el("footer");
  const draw = () => {
    const list = bundle.hasTimes ? get("list") : "", takesEstimate = !list && bundle.hasTimes && bundle.metric === "wall" && !isExported;
    fill(estimates, takesEstimate && menu("Rank by", ESTIMATES, get("estimate"), (estimate) => adjust({ estimate })));
    fill(place, later(list === "stuck" ? stuck(context) :
      ask("rank", { slow: list === "slow" ? "1" : null, estimate: takesEstimate ? get("estimate") : null }).then((report) => findings(bundle, report))));
  };
  draw();
  watch(["list", "estimate"], signal, draw);
  return card("Where to look", [bundle.hasTimes &&
    choice("Ranking", [["", "Costliest"], ["slow", "Slow runs"], ["stuck", "Stuck"]], get("list"), (list) => adjust({ list }))], place, estimates);
}

/** @param {Context} context */
function charts(context) {
  const { bundle } = context;
  if (!bundle.header.total) return card("Over time", [], empty("Nothing to draw", ...reasons(bundle.header)));
  if (!bundle.hasTimes) return null;
  const map = heatMap(bundle);
  return el("div", { class: "column" }, overTime(context), card("Heat map", [hint("Time runs down each column"), map.saveButton()], map.element));
}

/** @type {import("./views.js").View} */
export const overview = {
  name: "overview",
  title: "Overview",
  render: (context) => el("div", { class: "overview" }, charts(context), ranking(context)),
};
