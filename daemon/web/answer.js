// What the page opens on: the verdict, any deadlock, and the incidents with their chains.
import { isExported } from "./api.js";
import { chainList, verdict } from "./chain.js";
import { copyButton, el, later } from "./dom.js";
import { clock, counted, duration, moment, parseInstant, period } from "./format.js";
import { isImported } from "./lacks.js";
import { placeLink } from "./links.js";
import { get, link } from "./state.js";
import { otherNotes } from "./summary.js";

/** @typedef {import("./views.js").Context} Context */
/** @typedef {import("./types.js").Incident} Incident */
/** @typedef {import("./types.js").IncidentsReport} IncidentsReport */

const MIN_LENGTH_NS = 60e9, OPEN_INCIDENTS = 2, SHOWN_SERVICES = 4;

/** A daemon's are of its last day, unless the window is older or longer. @param {Context} context @returns {Promise<IncidentsReport> | null} */
export function askIncidents({ ask, bundle, isDaemon }) {
  if (isExported || isImported(bundle) || (!isDaemon && bundle.length < MIN_LENGTH_NS && !get("baseline-since"))) return null;
  const isRecent = isDaemon && !get("until") && bundle.length < 86400e9;
  return ask("incidents", { metric: null, idle: null, ...(isRecent && { since: null, until: null }) });
}

/** From the victim to the cause. @param {import("./types.js").Finding} path @param {import("./types.js").Parameters} state of the incident's view */
function story(path, state) {
  const victim = el("li", {}, `${path.process} ${path.waiting_on?.text ?? "runs"} in `, placeLink(path.process, path, state), !path.chain?.length && el("b", {}, " ← look here"));
  const list = chainList(path, state) ?? el("ol", { class: "chain" });
  list.prepend(victim);
  return list;
}

/** @param {Incident} incident @param {number} index */
function incidentItem({ kind, services, start, end, cost_ns: cost, paths, command, link: fragment }, index) {
  const state = { view: null, list: null, metric: null, estimate: null, baseline: null, ...Object.fromEntries(new URLSearchParams(fragment.slice(1))) };
  const names = services.slice(0, SHOWN_SERVICES).join(", ") + (services.length > SHOWN_SERVICES ? ` and ${services.length - SHOWN_SERVICES} more` : "");
  return el("details", { class: "incident", open: index < OPEN_INCIDENTS },
    el("summary", {}, el("b", {}, `${kind[0].toUpperCase()}${kind.slice(1)} in ${names}`), " ",
      el("span", { class: "place" }, end ? period(parseInstant(start), parseInstant(end), 0) : `since ${moment(parseInstant(start), 0)}`,
        `; ${duration(cost)} of thread time more than usual`)),
    paths.length ? story(paths[0], state) : el("p", { class: "place" }, "No one path grew by enough to name."),
    el("div", { class: "tools" }, el("a", { href: link(state) }, "Open"), el("a", { href: link({ ...state, view: "compare" }) }, "Compare with before"),
      copyButton("Copy the command", () => command)));
}

/** @param {Context} context @param {IncidentsReport} report */
function incidentList({ bundle }, report) {
  if (!report.incidents.length) return [el("p", { class: "place" }, report.verdict), otherNotes(bundle, report)];
  return [el("h3", {}, `${counted(report.incidents.length + (report.omitted ?? 0), "incident")} since ${moment(parseInstant(report.window.start), 0)}`),
    ...report.incidents.map(incidentItem), otherNotes(bundle, report)];
}

/** @param {Context} context @param {import("./types.js").RankReport} report */
function now({ bundle }, report) {
  const deadlocks = report.paths.filter((path) => path.chain_end === "cycle");
  return [verdict(report), ...deadlocks.map((path) => el("p", { class: "deadlock" }, `Deadlock in ${path.process}, at `, placeLink(path.process, path), ". ",
    el("a", { href: link({ list: "stuck" }) }, `See its threads as of ${clock(bundle.at(bundle.length), 0)}`))), otherNotes(bundle, report)];
}

/** @param {Context} context @param {Promise<import("./types.js").RankReport>} ranking @param {Promise<IncidentsReport> | null} incidents */
export function answer(context, ranking, incidents) {
  return el("section", { "class": "card answer", "aria-label": "Answer" }, later(ranking.then((report) => now(context, report))),
    incidents && later(incidents.then((report) => incidentList(context, report))));
}
