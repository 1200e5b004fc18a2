// The ranking: each path, why it waited, and its hot frames.
import { isExported } from "./api.js";
import { chainList, verdict } from "./chain.js";
import { copyButton, el, empty, facts } from "./dom.js";
import { amount, basename, clock, count, counted, duration, instant, latency, parseInstant, percent, place, wholeOf } from "./format.js";
import { profileLink, sourceLink, withMetric } from "./links.js";
import { frameLabel, stateBar, statesOf, statesText } from "./parts.js";
import { link, narrowed } from "./state.js";
import { otherNotes, reasons } from "./summary.js";

/** @typedef {import("./types.js").Finding} Finding */
/** @typedef {import("./types.js").Party} Party */
/** @typedef {import("./types.js").Parameters} Parameters */

const OPEN_FINDINGS = 3, SHOWN_RUNS = 5, HOT = 0.1, NOTEWORTHY = 0.25, NEAR_CALLERS = 2;

/** @param {string | null} process none for an interrupt */
export function partyName(process) {
  return process === "[not recorded]" ? "a thread that was not recorded" : process === "[idle CPU]" ? "nobody (it was waking up)" : process || "an interrupt";
}

/** @param {string} lead @param {Party[] | undefined} parties */
function partiesText(lead, parties = []) {
  const texts = parties.filter((party, index) => !index || party.share >= HOT).map(({ stack, culprit, process, share }) => {
    const frame = stack?.[culprit ?? 0];
    return `${frame ? `${frame.function} in ` : ""}${partyName(process)}${share < 0.995 ? ` ${percent(share)}` : ""}`;
  });
  return texts.length ? lead + texts.join(", ") : "";
}

/** An interrupt releases no lock, and says nothing of a disk or another host. @param {Finding} path */
function blockedText({ waiting_on: on, wakers, chain, judged, because }) {
  if (!on || on.kind.startsWith("cpu")) return "";
  const hasWaker = !chain?.length && !wakers?.[0]?.interrupt && !["sleep", "stopped", "frozen", "disk"].includes(on.kind);
  return on.text + (hasWaker ? partiesText(on.kind === "lock" ? ", released by " : ", woken by ", wakers) : "") +
    (judged && on.kind !== "lock" ? `; ${because}` : "");
}

/** @param {Finding} path */
function causes(path) {
  const matters = (ns = 0) => ns > NOTEWORTHY * path.cost;
  return [
    blockedText(path),
    path.waiting_on?.kind === "cpu quota" ? path.waiting_on.text :
      matters(path.throttled_ns) ? `its cgroup's CPU quota held it back for ${duration(path.throttled_ns ?? 0)}` :
        matters(path.runnable_ns) && partiesText("its CPU was held by ", path.rivals),
  ].filter(Boolean).join("; ");
}

/** @param {import("./types.js").Latency} figures */
export function runsText({ runs, cut_runs: cut, whole_runs: whole = 0, whole_ns: wholeNs, total_ns: total, longest_ns: longest, may_join_calls: mayJoin }) {
  if (!runs || mayJoin || !total?.conservative || !longest) return null;
  if (runs === 1) return `1 of ${cut ? "at least " : ""}${latency(total)}`;
  return 2 * whole < runs || !wholeNs ? `${count(runs)}, the longest at least ${latency(longest)}` :
    `${count(runs)} of ${latency(wholeNs, whole)} on average, the longest ${latency(longest)}`;
}

/** Each leads to its own time and thread. @param {Finding} path */
function slowRuns({ slow_runs: runs, slow_run_count: number }) {
  if (!runs?.length) return null;
  return [el("div", {}, `${counted(number ?? runs.length, "run")} of ${runs[0].function}, where ${duration(runs[0].usual_ns)} is usual`),
    ...runs.slice(0, SHOWN_RUNS).map((run) => {
      const start = parseInstant(run.start), text = `${latency(run.ns)} at ${clock(start)} in ${run.thread} (${run.tid})`;
      const changes = { view: "profile", since: instant(start), until: instant(start + BigInt(run.ns.aggressive)), select: narrowed("tid", String(run.tid)) };
      return el("div", {}, isExported ? text : el("a", { href: link(changes) }, text));
    })];
}

/**
 * Outermost first. A frame is hot if much of the path's cost ends in it or branches off there.
 * Long cold stretches fold into a button.
 * @param {Finding} path @param {Parameters} more for its links
 */
function drawPath({ frames, culprit, cost, process }, more) {
  const chain = el("div", { class: "path" });
  /** @type {HTMLElement[]} */
  let cold = [];
  const flush = () => {
    const folded = cold, unfold = el("button", { title: "Show these frames", onclick: () => unfold.replaceWith(...folded) }, `${cold.length} more`);
    chain.append(...(cold.length > 1 ? [unfold] : cold));
    cold = [];
  };
  frames.forEach((frame, index) => {
    const share = (frame.cost - (frames[index + 1]?.cost ?? 0)) / cost, isHot = share >= HOT;
    const chip = el("a", {
      class: `${index === culprit ? "culprit" : ""} ${isHot ? "hot" : ""}`, title: `${frame.function} ${place(frame)}`,
      href: profileLink(process, frames.slice(0, index + 1), more),
    }, el("span", {}, frame.function), isHot && el("b", {}, percent(share)));
    if (isHot || (index >= culprit - NEAR_CALLERS && index <= culprit + 1)) {
      flush();
      chain.append(chip);
    } else {
      cold.push(chip);
    }
  });
  flush();
  return chain;
}

/** @param {import("./types.js").Report} report @param {Finding} path @param {string} [sign] before its share @param {Parameters} [more] for its links */
export function finding(report, path, sign = "", more = {}) {
  const culprit = path.frames[path.culprit], { zoom } = path, states = statesOf(path);
  const margin = path.error && path.error > path.cost / 100 ? ` ± ${amount(path.error, report.unit)}` : "";
  const shown = culprit && { ...culprit, module: basename(culprit.module).includes(".so") ? culprit.module : null };
  return el("details", { class: "finding", open: path.rank <= OPEN_FINDINGS },
    el("summary", {}, el("b", { class: "share" }, sign, path.error === null ? amount(path.cost, report.unit) : percent(path.cost / wholeOf(report))),
      el("span", { class: "what" }, shown && frameLabel(shown)), el("span", { class: "process" }, path.process),
      stateBar(states, path.cost, wholeOf(report))),
    drawPath(path, withMetric(path, more)),
    facts([
      ["cost", [amount(path.cost, report.unit) + margin, path.task ? "tasks that are parked, with no thread" : statesText(states)].filter(Boolean).join(": ")], ["why", causes(path)],
      ["while", chainList(path, more)],
      ["also", path.joined?.map(({ frame, process, cost }) => `${frame.function} in ${process} ${amount(cost, report.unit)}`).join(", ")],
      path.slow_runs ? ["slow", slowRuns(path)] : ["runs", culprit && runsText(culprit)],
      ["source", !isExported && !!culprit?.line && el("a", { href: sourceLink(culprit, culprit.line, withMetric(path, more)) }, place(culprit))],
      ["check", zoom && [el("code", {}, zoom), " ", copyButton("Copy", () => zoom)]],
    ]));
}

/** @param {import("./types.js").RankReport} report */
function unclear(report) {
  return !!report.unclear.length && el("div", { class: "unclear" }, el("b", {}, "Unclear whether these hold up work"),
    report.unclear.map(({ cost, frames, culprit, process, waiting_on: on, because }) =>
      el("div", {}, `${amount(cost, report.unit)} ${frames[culprit].function} in ${process} ${on?.text ?? ""}: ${because}`)));
}

/** @param {import("./bundle.js").Bundle} bundle @param {import("./types.js").RankReport} report @param {boolean} isAnswered its verdict and notes stand above */
export function findings(bundle, report, isAnswered) {
  if (!report.paths.length) return [!isAnswered && verdict(report), empty("Nothing to rank", ...reasons(report)), unclear(report)];
  return [...(isAnswered ? [] : [verdict(report), otherNotes(bundle, report)]), ...report.paths.map((path) => finding(report, path, report.baseline ? "+" : "")),
    !!report.omitted && el("p", { class: "place" }, `${counted(report.omitted, "smaller path")} left out.`), unclear(report)];
}
