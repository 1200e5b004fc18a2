// The verdict, and the chain from a wait to its cause.
import { el } from "./dom.js";
import { frameLabel } from "./parts.js";

/** @typedef {import("./types.js").Hop} Hop */

/** @param {{verdict: string, all_clear: boolean}} report */
export const verdict = (report) => el("p", { class: `verdict ${/^(Held up|Stuck)/.test(report.verdict) ? "urgent" : ""}` }, report.verdict);

/** @param {Hop} hop @param {string} ending */
function hopLine({ process, pid, frames, culprit, waiting_on: waitingOn }, ending) {
  return el("li", {}, `${process} ${pid} ${waitingOn?.text ?? "runs"} in `, frames[culprit] && frameLabel(frames[culprit]), ending && el("b", {}, ending));
}

/** Null if there is none. @param {{chain?: Hop[], chain_end?: string | null}} victim */
export function chainList({ chain = [], chain_end: end }) {
  const ending = end === "cycle" ? ", which closes a cycle" : end === "unseen" ? ", so no thread works on it" : " ← look here";
  return chain.length ? el("ol", { class: "chain" }, chain.map((hop, index) => hopLine(hop, index === chain.length - 1 ? ending : ""))) : null;
}
