// Threads as a spawn tree, each with its exact account beside what was sampled of it.
import { RUNNING } from "./bundle.js";
import { statesOf, sum } from "./parts.js";

/** @typedef {import("./bundle.js").Bundle} Bundle */

/**
 * @typedef {object} Life
 * @property {number} id
 * @property {string} name
 * @property {string} comm
 * @property {number | null} pid
 * @property {number | null} tid
 * @property {import("./types.js").Thread | null} account null for a file that has only samples
 * @property {number[]} sampled by state
 * @property {number} cost in the selection's metric
 * @property {import("./calltree.js").Rows} rows of the bundle's timeline
 * @property {number} from
 * @property {number} to
 * @property {Life | null} parent
 * @property {Life[]} children
 */

// With fewer samples than this to be expected, a difference in running time means nothing.
const ENOUGH_SAMPLES = 10;

/** @param {Bundle} bundle @param {number} id @param {import("./calltree.js").Rows} rows @returns {Life} */
function fromSamples(bundle, id, rows) {
  const { thread, kind, weight, time, length } = bundle.timeline, entry = thread[rows.to - 1] ?? 0, sampled = [0, 0, 0];
  let to = 0, cost = 0;
  for (let row = rows.from; row < rows.to; row++) {
    if (bundle.stateOf[kind[row]] >= 0) sampled[bundle.stateOf[kind[row]]] += weight[row];
    if (bundle.counts[kind[row]]) cost += weight[row];
    to = Math.max(to, time[row] + length[row]);
  }
  const comm = bundle.label(entry, "comm"), { pid, tid } = bundle.report.threads;
  return {
    id, comm, name: bundle.label(entry, "thread") || comm, pid: pid[entry] || null, tid: tid[entry] || null, account: null,
    sampled, cost, rows, from: time[rows.from], to, parent: null, children: [],
  };
}

/** By id, in the order of their starts. @param {Bundle} bundle @param {import("./types.js").ThreadsReport} report */
export function gatherLives(bundle, report) {
  const ranges = bundle.rowsByThread(bundle.timeline);
  /** @type {Map<number, Life>} */
  const lives = new Map();
  for (const account of report.threads) {
    const { id, thread: name, comm, pid, tid, start, end } = account;
    const life = { ...fromSamples(bundle, id, ranges.get(id) ?? { from: 0, to: 0 }), name, comm, pid, tid, account };
    life.from = start ? Math.max(bundle.offset(start), 0) : 0;
    life.to = end ? bundle.offset(end) : bundle.length;
    // A parent starts first, so this cannot make a cycle.
    life.parent = lives.get(account.parent_id ?? 0) ?? null;
    life.parent?.children.push(life);
    lives.set(id, life);
  }
  for (const [id, rows] of report.omitted ? [] : ranges) {
    const life = id && !lives.has(id) && fromSamples(bundle, id, rows);
    if (life && life.tid) lives.set(id, life);
  }
  return lives;
}

/** Null for an imported file, whose accounts are only sums of its samples. @param {Life} life */
export const exactStates = ({ account }) => account && account.observed_ns !== null ? statesOf(account) : null;

/** @param {Life} life */
export const statesOfLife = (life) => exactStates(life) ?? life.sampled;

/**
 * How the samples differ from the exact account, if by more than the tolerance.
 * @param {Life} life @param {number} tolerance a share @param {number} period between samples
 */
export function mismatch(life, tolerance, period) {
  const exact = exactStates(life), { sampled } = life;
  if (!exact) return null;
  return [{ what: "runtime", exact: sum(exact), sampled: sum(sampled) },
    exact[RUNNING] >= ENOUGH_SAMPLES * period && { what: "running time", exact: exact[RUNNING], sampled: sampled[RUNNING] }]
    .find((pair) => pair && Math.abs(pair.exact - pair.sampled) > tolerance * pair.exact) || null;
}
