// The verdict, and the chain from a wait to its cause.
import { isExported } from "./api.js";
import { el } from "./dom.js";
import { placeLink } from "./links.js";

/** @typedef {import("./types.js").Hop} Hop */
/** @typedef {import("./types.js").Parameters} Parameters */

/** @param {{verdict: string, all_clear: boolean}} report */
export const verdict = (report) => el("p", { class: `verdict ${/^(Held up|Stuck)/.test(report.verdict) ? "urgent" : ""}` }, report.verdict);

/** The cause can lie outside the filter, so its link goes to its own process. @param {Hop} hop @param {string} ending @param {Parameters} more */
function hopLine(hop, ending, more) {
  const { process, pid, waiting_on: waitingOn } = hop;
  return el("li", {}, `${process} ${pid}${hop.task ? " (a task)" : ""} ${waitingOn?.text ?? "runs"} in `, placeLink(process, hop, isExported ? more : { ...more, select: `{pid="${pid}"}` }),
    ending && el("b", {}, ending));
}

/** Null if there is none. @param {{chain?: Hop[], chain_end?: string | null}} victim @param {Parameters} [more] for its links */
export function chainList({ chain = [], chain_end: end }, more = {}) {
  const ending = end === "cycle" ? ", which closes a cycle" : end === "unseen" ? ", so no thread works on it" : " ← look here";
  return chain.length ? el("ol", { class: "chain" }, chain.map((hop, index) => hopLine(hop, index === chain.length - 1 ? ending : "", more))) : null;
}
