// What each metric and perf event means.
import { metricTitle } from "./controls.js";
import { card, el, facts } from "./dom.js";
import { count } from "./format.js";

/** @typedef {import("./compare-runs.js").Metric} Metric */

const ALIASES = new Map([["cpu-cycles", "cycles"], ["branch-instructions", "branches"], ["faults", "page-faults"],
  ["cs", "context-switches"], ["migrations", "cpu-migrations"]]);

/** @type {[RegExp, string][]} */
const MEANINGS = [
  [/^wall$/, "All of each thread’s time: running, waiting for a CPU, and blocked."],
  [/^(cpu|cpu-clock|task-clock)$/, "Time spent running on a CPU."],
  [/^runnable$/, "Time spent ready to run while the CPU was taken. Much of it on one CPU means that too many threads share it."],
  [/^blocked$/, "Time spent asleep, waiting for a lock, a device, a timer or another thread."],
  [/^offcpu$/, "Time spent blocked or waiting for a CPU."],
  [/^syscall$/, "Time inside syscalls, running or waiting."],
  [/^spawn$/, "Threads and processes that were started."],
  [/^task$/, "Time for which goroutines and asyncio tasks were parked."],
  [/^cycles$/, "Ticks of the core’s clock while it ran this code. They follow its frequency, and go on while it waits for memory."],
  [/^(ref|bus)-cycles$/, "Ticks of a clock that does not follow the core’s frequency."],
  [/^instructions$/, "Instructions completed. The same work takes about as many wherever it runs; spinning adds more."],
  [/^cache-references$/, "Accesses that reached, on most CPUs, the last level of cache."],
  [/^cache-misses$/, "Accesses that, on most CPUs, no cache could answer. Each waits for memory, and longer for another socket’s."],
  [/^branches$/, "Jumps, calls and returns completed."],
  [/^branch-misses$/, "Branches that were predicted wrongly, so that the core threw work away."],
  [/^stalled-cycles-frontend$/, "Cycles in which the core had no instruction ready to start."],
  [/^stalled-cycles-backend$/, "Cycles in which instructions waited for data or for a free unit."],
  [/^(page|minor)-faults$/, "Touches of memory that the kernel had to map first, usually because it was new."],
  [/^major-faults$/, "Touches of memory that had to be read from disk or swap."],
  [/^context-switches$/, "Times a thread left its CPU, to wait or because another took it."],
  [/^cpu-migrations$/, "Times a thread moved to another CPU, leaving its caches behind."],
  [/tlb-.*misses$/i, "Addresses whose translation was not cached, so that the page tables had to be read."],
  [/^(L1-.cache|LLC|node)-.*misses$/, "Accesses that this cache, or this socket’s memory, could not answer."],
  [/^(L1-.cache|LLC|node|.TLB)-/, "Accesses to this cache, or to this socket’s memory."],
  [/^alloc_(space|objects)$/, "All that was allocated, whether or not it has been freed."],
  [/^inuse_(space|objects)$/, "What was allocated and not yet freed."],
];

/** Its usual name, without perf's PMU and modifiers. @param {Metric} metric */
export function eventOf({ event, name }) {
  const plain = (event ?? name).replace(/^\w+\/([^/]+)\/\w*$/, "$1").replace(/:[ukhpPGHI]+$/, "");
  return ALIASES.get(plain) ?? plain;
}

/** Those of both runs, each once. @param {import("./compare-runs.js").Pair} pair @returns {Metric[]} */
export function metricsOf({ runs }) {
  const all = runs.flatMap(({ bundle }) => /** @type {Metric[]} */ (bundle.report.metrics));
  return [...new Map(all.map((metric) => [metric.name, metric])).values()];
}

/** @param {Metric} metric */
function explain(metric) {
  const { event, period, name } = metric, meaning = MEANINGS.find(([pattern]) => pattern.test(eventOf(metric)))?.[1];
  const origin = [event !== name && event, period && (period > 1 ? `sampled every ${count(period)}` : "each one recorded")].filter(Boolean).join(", ");
  return [meaning ?? (event ? "An event of this model of CPU; `perf list --details` describes it." : `From an imported file, in ${metric.unit}.`),
    origin && el("span", { class: "place" }, ` (${origin})`)];
}

/** @param {import("./compare-runs.js").Pair} pair */
export const eventsCard = (pair) => card("What the metrics mean", [],
  facts(metricsOf(pair).toSorted((a, b) => Number(!a.event) - Number(!b.event)).map((metric) => [metricTitle(metric.name), explain(metric)])));
