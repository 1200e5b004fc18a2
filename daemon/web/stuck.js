// The threads that wait at the window's end, by stack.
import { el, empty } from "./dom.js";
import { counted, duration } from "./format.js";
import { frameLabel, ownFrame, stackList } from "./parts.js";

/** @typedef {import("./types.js").Waiter} Waiter */

const SHOWN_THREADS = 8, OPEN_GROUPS = 3;

/** @param {number[]} tids */
const deadlock = (tids) => el("p", { class: "alarm" },
  `Deadlock: thread ${tids[0]} waits for a mutex held by ${[...tids.slice(1), tids[0]].join(", which waits for one held by ")}.`);

/** @param {Waiter} waiter */
function line({ thread, tid, at_least: atLeast, waiting_ns: ns, waiting_on: object, owner_tid: owner, state, syscall }) {
  return el("div", {}, `${thread} (${tid}) is ${state === "blocked" ? "blocked" : "waiting for a CPU"}${syscall ? ` in ${syscall}` : ""}`,
    ` for ${atLeast ? "at least " : ""}${duration(ns)}`, object && `, on ${object}`, !!owner && `, held by ${owner}`);
}

/** @param {Waiter[]} waiters @param {number} index */
function group(waiters, index) {
  const [first] = waiters, frame = ownFrame(first.stack);
  return el("details", { class: "finding", open: index < OPEN_GROUPS },
    el("summary", {}, el("b", { class: "share" }, duration(first.waiting_ns)), el("span", { class: "what" }, frame && frameLabel(frame)),
      el("span", { class: "process" }, `${counted(waiters.length, "thread")} of ${first.comm}${first.idle ? ", idle" : ""}`)),
    waiters.slice(0, SHOWN_THREADS).map(line), waiters.length > SHOWN_THREADS && el("div", {}, `and ${waiters.length - SHOWN_THREADS} more`),
    stackList(first.stack));
}

/** @param {import("./types.js").StuckReport} report */
export function stuck({ threads, deadlocks }) {
  /** @type {Waiter[][]} */
  const groups = [];
  for (const waiter of threads) (groups[waiter.group - 1] ??= []).push(waiter);
  return threads.length ? [...deadlocks.map(deadlock), ...groups.map(group)] :
    empty("Nobody is stuck", "At the end of this window no thread was in a long wait, unless it waited for work.");
}
