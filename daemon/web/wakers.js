// Who ended the waits among some samples.
import { BLOCKED } from "./bundle.js";
import { el } from "./dom.js";
import { partyName } from "./findings.js";
import { duration } from "./format.js";
import { frameLabel, stackList } from "./parts.js";
import { link } from "./state.js";

const SHOWN = 5;

/**
 * The wakers that ended the most waiting, or null if none is known.
 * @param {import("./bundle.js").Bundle} bundle @param {(row: number) => boolean} wanted
 * @param {import("./calltree.js").Rows} [rows]
 */
export function wakerList(bundle, wanted, rows = { from: 0, to: bundle.size }) {
  const { kind, weight, waker, waker_name: process, waker_stack: stack } = bundle.samples;
  /** @type {Map<string, {row: number, ns: number}>} */
  const wakers = new Map();
  for (let row = rows.from; row < rows.to; row++) {
    if (bundle.stateOf[kind[row]] !== BLOCKED || !process[row] || !wanted(row)) continue;
    const key = `${waker[row]} ${process[row]} ${stack[row]}`;
    wakers.set(key, { row, ns: (wakers.get(key)?.ns ?? 0) + weight[row] });
  }
  if (!wakers.size) return null;
  return el("div", { class: "wakers" }, [...wakers.values()].sort((a, b) => b.ns - a.ns).slice(0, SHOWN).map(({ row, ns }) => {
    const frames = bundle.stack(stack[row]), frame = bundle.ownFrame(frames);
    const thread = waker[row] ? bundle.report.threads.id.lastIndexOf(waker[row]) : -1;
    const who = thread < 0 ? partyName(bundle.strings[process[row]]) :
      el("a", { href: link({ view: "threads", thread: String(waker[row]) }) }, bundle.label(thread, "thread"));
    return el("details", {}, el("summary", {}, el("b", {}, duration(ns)), " ", who, frame && [" in ", ...frameLabel(frame)]),
      frames.length ? stackList(frames) : el("p", { class: "place" }, "Its stack was not recorded."));
  }));
}
