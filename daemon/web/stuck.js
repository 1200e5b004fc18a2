// The threads and tasks that wait at the window's end, by stack.
import { isExported } from "./api.js";
import { chainList, verdict } from "./chain.js";
import { el, empty } from "./dom.js";
import { clock, counted, duration, parseInstant } from "./format.js";
import { placeLink } from "./links.js";
import { frameLabel, stackList } from "./parts.js";
import { link, narrowed } from "./state.js";
import { otherNotes, reasons } from "./summary.js";

/** @typedef {import("./types.js").Waiter} Waiter */
/** @typedef {import("./types.js").StuckReport} StuckReport */

const SHOWN_THREADS = 8, OPEN_GROUPS = 3;

/** @param {number[]} tids */
const deadlock = (tids) => el("p", { class: "alarm" },
  `Deadlock: thread ${tids[0]} waits for a mutex held by ${[...tids.slice(1), tids[0]].join(", which waits for one held by ")}.`);

/** @param {number} tid @param {string} text */
const threadLink = (tid, text) => el("a", { href: link({ view: "threads", find: `/^${tid}$/` }) }, text);

/** @param {Waiter} waiter */
function line({ thread, tid, at_least: atLeast, waiting_ns: ns, waiting_on: object, owner_tid: owner, state, syscall }) {
  return el("div", {}, threadLink(tid, `${thread} (${tid})`), ` is ${state === "blocked" ? "blocked" : "waiting for a CPU"}${syscall ? ` in ${syscall}` : ""}`,
    ` for ${atLeast ? "at least " : ""}${duration(ns)}`, object && `, on ${object}`, !!owner && ", held by ", !!owner && threadLink(owner, String(owner)));
}

/** @param {import("./bundle.js").Bundle} bundle @param {Waiter[]} waiters @param {number} index */
function group(bundle, waiters, index) {
  const [first] = waiters, frame = bundle.ownFrame(first.stack);
  const own = { ...(!isExported && { select: narrowed("tid", String(first.tid)) }), ...(first.idle && { idle: "1" }) };
  const linkTo = (/** @type {number} */ culprit) => placeLink(first.comm, { frames: first.stack, culprit }, own);
  return el("details", { class: "finding", open: index < OPEN_GROUPS },
    el("summary", {}, el("b", { class: "share" }, duration(first.waiting_ns)), el("span", { class: "what" }, frame && frameLabel(frame)),
      el("span", { class: "process" }, `${counted(waiters.length, "thread")} of ${first.comm}${first.idle ? ", idle" : first.unclear ? ", unclear" : ""}`)),
    waiters.slice(0, SHOWN_THREADS).map(line), waiters.length > SHOWN_THREADS && el("div", {}, `and ${waiters.length - SHOWN_THREADS} more`),
    el("div", { class: "place" }, `It ${first.target.text} in `, linkTo(first.culprit), `; ${first.because}.`), chainList(first),
    stackList(first.stack, linkTo));
}

/** @param {import("./types.js").ParkedTasks} tasks @param {number} index */
function taskGroup(tasks, index) {
  const { comm, count, stack, culprit, idle, unclear } = tasks;
  const own = { ...(!isExported && { select: narrowed("pid", String(tasks.pid)) }), ...(idle && { idle: "1" }) };
  const linkTo = (/** @type {number} */ frame) => placeLink(comm, { frames: stack, culprit: frame, task: true }, own);
  return el("details", { class: "finding", open: index < OPEN_GROUPS && !idle },
    el("summary", {}, el("b", { class: "share" }, duration(tasks.waiting_ns)), el("span", { class: "what" }, frameLabel(stack[culprit])),
      el("span", { class: "process" }, `${counted(count, "task")} of ${comm}${idle ? ", idle" : unclear ? ", unclear" : ""}`)),
    el("div", { class: "place" }, `${count === 1 ? "It" : "Each"} ${tasks.target.text} in `, linkTo(culprit), `; ${tasks.because}.`), chainList(tasks),
    stackList(stack, linkTo));
}

/** Only the server can tell that nobody waits from not knowing who does. @param {StuckReport} report */
function nobody(report) {
  const title = report.all_clear ? "Nobody is stuck" : report.as_of ? "No stuck thread was found" : "Nothing is known of this moment";
  return empty(title, ...reasons(report));
}

/**
 * The window's last second is quick to read, and has full detail. If it has no data, only the rest of the window may stand in.
 * @param {import("./views.js").Context} context @returns {Promise<StuckReport>}
 */
async function askStuck({ ask, bundle }) {
  const last = await ask("stuck", { since: null });
  return last.as_of && bundle.offset(last.as_of) >= 0 ? last : ask("stuck", { since: bundle.report.window.start });
}

/** @param {import("./views.js").Context} context */
export async function stuck(context) {
  const { bundle } = context, report = await askStuck(context);
  const { threads, deadlocks, as_of: asOf, idle_threads_hidden: hidden, omitted } = report;
  /** @type {Waiter[][]} */
  const groups = [];
  for (const waiter of threads) (groups[waiter.group - 1] ??= []).push(waiter);
  const waiting = [hidden && counted(hidden, "thread"), report.idle_tasks_hidden && counted(report.idle_tasks_hidden, "task")].filter(Boolean).join(" and ");
  const footer = [asOf && `As of ${clock(parseInstant(asOf))}.`, omitted && `${counted(omitted, "thread")} left out.`,
    waiting && `“Idle waits” shows ${waiting} waiting for work.`].filter(Boolean).join(" ");
  const tasks = (/** @type {boolean} */ idle) => report.tasks.filter((each) => each.idle === idle).map(taskGroup);
  const all = [...tasks(false), ...groups.map((waiters, index) => group(bundle, waiters, index)), ...tasks(true)];
  return [!!asOf && verdict(report), ...deadlocks.map(deadlock), ...(all.length ? [otherNotes(bundle, report), ...all] : [nobody(report)]),
    footer && el("p", { class: "place" }, footer)];
}
