// The shapes of the API's answers, as docs/reference/api.md describes them.

/** @typedef {Record<string, string | null | undefined>} Parameters what is not a string is left out */
/** @typedef {{conservative: number, aggressive: number}} Estimates */
/** @typedef {{cpu_ns: number, runnable_ns: number, blocked_ns: number}} States */
/** @typedef {{start: string, end: string}} Span */
/**
 * @typedef {{function: string, module: string | null, file: string | null, line: number | null,
 *   defined_in?: string, kernel?: boolean, inlined?: boolean, managed?: boolean}} Frame
 * @typedef {{runs: number | null, cut_runs: number | null, total_ns: Estimates | null,
 *   may_join_calls?: boolean, whole_runs?: number, whole_ns?: Estimates,
 *   longest_ns: Estimates | null, p50_ns: Estimates | null, p99_ns: Estimates | null}} Latency
 */

/**
 * @typedef {object} Report
 * @property {Span & {gaps: Span[], resolution: number | null, captured_ns: number | null}} window
 * @property {string} metric
 * @property {string} unit
 * @property {number} total
 * @property {number} [task_total]
 * @property {States} states
 * @property {number} thread_count
 * @property {string | null} selection
 * @property {number} [omitted]
 * @property {{samples: number, lost: Record<string, number> | null, complete_stacks: number | null,
 *   named_frames: number | null, idle_hidden_ns: number, notes: string[]}} quality
 */

/**
 * @typedef {Record<string, number[]>} Columns
 * @typedef {Report & {metrics: {name: string, unit: string}[],
 *   kinds: {state: string | null, idle: boolean, metrics: string[]}[], strings: string[],
 *   frames: Columns, stacks: Columns, threads: Columns, samples: Columns, timeline: Columns | null,
 *   c_libraries: string[], has_times: boolean, slot_ns: number | null, timeline_slot_ns: number | null}} SamplesReport
 */

/**
 * @typedef {{process: string | null, share: number, interrupt?: boolean, stack?: Frame[] | null,
 *   culprit?: number | null}} Party
 * @typedef {{function: string, tid: number, thread: string, start: string, ns: Estimates,
 *   usual_ns: number}} SlowRun
 * @typedef {{kind: string, name: string | null, text: string}} WaitingOn
 * @typedef {{process: string, pid: number, frames: Frame[], culprit: number, waiting_on: WaitingOn | null, task: boolean}} Hop
 * @typedef {States & {rank: number, process: string, cost: number, error: number | null,
 *   syscall: string | null, culprit: number, frames: (Frame & Latency & {cost: number})[],
 *   zoom?: string | null, wait_kind?: string | null, throttled_ns?: number, wakers?: Party[],
 *   rivals?: Party[], slow_runs?: SlowRun[], slow_run_count?: number, waiting_on?: WaitingOn | null, because?: string | null,
 *   judged?: boolean, task?: boolean, chain?: Hop[], chain_end?: string | null, joined?: {process: string, frame: Frame, cost: number}[]}} Finding
 * @typedef {Report & {paths: Finding[], unclear: Finding[], verdict: string, all_clear: boolean, baseline?: {window: Span}}} RankReport
 * @typedef {{start: string, end: string | null, kind: string, services: string[], cost_ns: number, paths: Finding[], command: string, link: string}} Incident
 * @typedef {Report & {incidents: Incident[], verdict: string}} IncidentsReport
 */

/**
 * @typedef {Frame & Latency & {id: number, parent_id: number | null, process: string}} TreeRow
 * @typedef {Report & {nodes: TreeRow[]}} TreeReport
 */

/**
 * @typedef {States & {id: number, parent_id: number | null, pid: number | null, tid: number | null,
 *   comm: string, thread: string, user: string | null, argv: string[] | null, start: string | null,
 *   end: string | null, exit_status: number | null, signal: number | null, observed_ns: number | null, merged?: boolean,
 *   spawn_stack: Frame[] | null}} Thread
 * @typedef {Report & {threads: Thread[], critical_path?: (Span & {id: number})[]}} ThreadsReport
 */

/**
 * @typedef {{name: string, count: number | null, errors: number | null, total_ns: number,
 *   p50_ns: number | null, p99_ns: number | null, max_ns: number | null, sampled_ns: number,
 *   idle_ns: number, shown_ns: number, unfinished: boolean, histogram: {from_ns: number, to_ns: number | null, count: number}[] | null,
 *   callers: {process: string, sampled_ns: number, frames: Frame[]}[]}} Syscall
 * @typedef {Report & {syscalls: Syscall[], counted_ns: number | null}} SyscallsReport
 */

/**
 * @typedef {{tid: number, culprit: number, comm: string, thread: string, state: string, idle: boolean,
 *   syscall: string | null, waiting_on: string | null, owner_tid: number | null, waiting_ns: number,
 *   at_least: boolean, deadlocked: boolean, group: number, stack: Frame[], target: WaitingOn, because: string, unclear: boolean,
 *   chain: Hop[], chain_end: string | null}} Waiter
 * @typedef {{comm: string, pid: number, count: number, waiting_ns: number, idle: boolean, unclear: boolean, stack: Frame[], culprit: number,
 *   target: WaitingOn, because: string, chain: Hop[], chain_end: string | null}} ParkedTasks
 * @typedef {Report & {threads: Waiter[], deadlocks: number[][], idle_threads_hidden: number, tasks: ParkedTasks[], idle_tasks_hidden: number,
 *   as_of: string | null, all_clear: boolean, verdict: string}} StuckReport
 */

/**
 * @typedef {{status: string, path: string | null, problem: string | null}} SourceStatus
 * @typedef {Frame & {source: SourceStatus | null, definition: {first: number, line: number, last: number} | null}} Located
 * @typedef {States & {own: number, total: number, total_states: States}} CodeCost
 * @typedef {Located & {cost: number, call_line: number | null}} Neighbour
 * @typedef {Located & CodeCost & Latency & {subject: boolean, callers: Neighbour[], callees: Neighbour[]}} ListedFunction
 * @typedef {{file: string | null, source: SourceStatus | null, text: string | null,
 *   functions: ListedFunction[], lines: (CodeCost & {line: number})[]}} Listing
 * @typedef {Report & {listing: Listing | null}} SourceReport
 * @typedef {Located & {cost: number, summary: string | null, summary_from: string | null, on_path?: boolean}} Summarized
 * @typedef {Report & {frames: (Summarized & {spends: string, callees: Summarized[]})[],
 *   model: {name: string | null} | null, suggestion: string | null}} ExplainReport
 */

/** @typedef {{name: string, path: string, start: string | null, end: string | null}} Source */

export {};
