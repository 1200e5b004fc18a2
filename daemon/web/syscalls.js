// Syscalls: how many, how long, and from which code.
import { pathParameters } from "./calltree.js";
import { button, card, el, empty, fill, later } from "./dom.js";
import { count, counted, duration, percent } from "./format.js";
import { lacksSyscalls } from "./lacks.js";
import { frameLabel, stackList, sum } from "./parts.js";
import { Plot } from "./plot.js";
import { adjust, get, go, link, watch } from "./state.js";
import { otherNotes, reasons } from "./summary.js";
import { Table } from "./table.js";
import { colour } from "./theme.js";

/** @typedef {import("./types.js").Syscall} Syscall */

const HEIGHT = 190, BASE = HEIGHT - 22, TOP = 34, LEFT = 44, COUNTING_SECONDS = 10;

/** Calls by latency, on a logarithmic axis. @param {Syscall} row @param {NonNullable<Syscall["histogram"]>} histogram */
function histogramPlot(row, histogram) {
  const buckets = histogram.map(({ from_ns: from, to_ns: to, count: calls }) => ({ from: from || (to ?? 2) / 2, to: to ?? Math.max(row.max_ns ?? 0, 2 * from), calls }));
  const low = Math.floor(Math.log10(buckets[0].from)), high = Math.ceil(Math.log10(buckets[buckets.length - 1].to));
  const most = Math.max(...buckets.map(({ calls }) => calls)), all = sum(buckets.map(({ calls }) => calls));
  const x = (/** @type {number} */ ns) => LEFT + (Math.max(Math.log10(ns), low) - low) / (high - low) * (plot.width - LEFT - 24);
  /** @type {Plot} */
  const plot = new Plot({
    name: `Latency of ${row.name}`,
    height: () => HEIGHT,
    draw(pen, width) {
      for (let power = low; power <= high; power++) {
        pen.rect(Math.round(x(10 ** power)), TOP, 1, BASE - TOP + 4, colour("grid"));
        pen.text(duration(10 ** power).replace(/\.0+/, ""), x(10 ** power), BASE + 13, colour("muted"), { align: "center" });
      }
      for (const { from, to, calls } of buckets) {
        const height = Math.max((BASE - TOP) * calls / most, 2);
        pen.rect(x(from), BASE - height, Math.max(x(to) - x(from) - 1, 1), height, colour("other"), () => counted(calls, "call"));
      }
      pen.rect(LEFT, BASE, width - LEFT - 24, 1, colour("edge"));
      pen.text(count(most), LEFT - 6, TOP + 5, colour("muted"), { align: "end" });
      [row.p50_ns, row.p99_ns].forEach((ns, index) => {
        if (ns === null) return;
        const isLeft = x(ns) > width - 110;
        pen.path(`M${x(ns)} ${2 + 15 * index}V${BASE}`, { stroke: colour("text"), dashed: true });
        pen.text(`${index ? "p99" : "p50"} ${duration(ns)}`, x(ns) + (isLeft ? -5 : 5), 8 + 15 * index, colour("text"), { align: isLeft ? "end" : "start" });
      });
    },
    tip(at) {
      const bucket = buckets.find(({ from, to }) => at.x >= x(from) && at.x < x(to));
      return bucket && [el("strong", {}, `${counted(bucket.calls, "call")} (${percent(bucket.calls / all)})`),
        el("div", {}, `${duration(bucket.from)} to ${duration(bucket.to)}`)];
    },
  });
  return plot;
}

/** @param {Syscall} row */
function syscallPanel(row) {
  const plot = row.histogram?.length ? histogramPlot(row, row.histogram) : null;
  const callers = row.callers.map(({ process, frames, sampled_ns: ns }, index) => el("details", { class: "finding", open: !index },
    el("summary", {}, el("b", { class: "share" }, duration(ns)), el("span", { class: "what" }, frames.length > 0 && frameLabel(frames[frames.length - 1])),
      el("span", { class: "process" }, process)),
    stackList(frames),
    el("a", { href: link({ view: "profile", metric: "syscall", idle: row.idle_ns && !row.shown_ns ? "1" : get("idle"), show: null, direction: null, zoom: null, ...pathParameters(process, frames) }) },
      "Show in the flame graph")));
  return [
    card(`Latency of ${row.name}`, [plot?.saveButton()], plot?.element ?? empty("No histogram", "No call of it was counted in this window.")),
    card("Calling code", [], callers.length ? callers : empty("No sample fell in it", "Its calls were too few and too brief to catch a stack.")),
  ];
}

/** @param {Syscall[]} rows */
function syscallTable(rows) {
  const longest = Math.max(...rows.map((row) => row.shown_ns), 1), isCounted = rows.some((row) => row.count !== null);
  /** @type {(title: string, value: (row: Syscall) => number | null, text: (value: number) => string) => import("./table.js").Column<Syscall>} */
  const figure = (title, value, text) => ({ title, kind: "number", order: (row) => value(row) ?? -1, cell: (row) => value(row) === null ? "-" : text(value(row) ?? 0) });
  const bar = (/** @type {Syscall} */ row) => el("span", { class: "bar" },
    el("span", { class: "other", style: { width: `${100 * row.shown_ns / longest}%` } }));
  return new Table({
    name: "Syscalls", rows, onSelect: (row) => adjust({ syscall: row.name }),
    columns: [
      { title: "Syscall", order: (row) => row.name, cell: (row) => el("span", { class: "name" }, row.name) },
      ...(isCounted ? [figure("Calls", (row) => row.count, count), figure("Errors", (row) => row.errors, count)] : []),
      figure("Time", (row) => row.shown_ns, duration), { title: "Share", kind: "bar", cell: bar },
      { ...figure("Idle", (row) => row.idle_ns || null, duration), help: `Waiting for work. Time ${get("idle") ? "includes it" : "leaves it out"}.` },
      ...(isCounted ? [figure("p50", (row) => row.p50_ns, duration), figure("p99", (row) => row.p99_ns, duration), figure("Longest", (row) => row.max_ns, duration)] : []),
      { title: "Mostly from", kind: "wide", cell(row) {
        const frame = row.callers[0]?.frames.at(-1);
        return [row.unfinished && el("span", { class: "badge", title: "Includes calls that cross the window's edge, so the time is from samples" }, "unfinished"),
          ...(frame ? frameLabel(frame) : [])];
      } },
    ],
  });
}

/** A daemon counts only while someone asks it to. @param {import("./views.js").Context} context */
function countingOffer({ ask, signal }) {
  const offer = el("div", { class: "tools" }, button(`Count the next ${COUNTING_SECONDS} s`, () => {
    fill(offer, later(ask("syscalls", { since: null, until: null, seconds: String(COUNTING_SECONDS), metric: null }).then(({ window }) => {
      if (!signal.aborted) go({ since: window.start, until: window.end });
      return null;
    })));
  }));
  return offer;
}

/** @type {import("./views.js").View} */
export const syscalls = {
  name: "syscalls",
  title: "Syscalls",
  lacks: lacksSyscalls,
  async render(context) {
    /** @type {import("./types.js").SyscallsReport} */
    const report = await context.ask("syscalls", { metric: null }), rows = report.syscalls;
    const offer = context.isLive && countingOffer(context);
    if (!rows.length) {
      return card("Syscalls", [offer], empty("No syscall was counted or sampled", ...reasons(report)));
    }
    const table = syscallTable(rows), panel = el("div", { class: "column" });
    const select = () => {
      const row = rows.find(({ name }) => name === get("syscall")) ?? rows[0];
      table.mark(row);
      fill(panel, syscallPanel(row));
    };
    select();
    watch(["syscall"], context.signal, select);
    const basis = report.counted_ns ? `Counted exactly for ${duration(report.counted_ns)}` : "Calls were not being counted, so the times are from samples";
    return el("div", { class: "overview syscalls" }, card("Syscalls", [el("span", { class: "place" }, basis), offer], otherNotes(context.bundle, report), table.element), panel);
  },
};
