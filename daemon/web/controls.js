// The selection that drives every view: source, time, metric and filter.
import { isExported } from "./api.js";
import { afterClick, boundCheckbox } from "./bound.js";
import { button, checkbox, el, menu } from "./dom.js";
import { clock, day, duration, instant, moment, period } from "./format.js";
import { get, go } from "./state.js";

/** @typedef {import("./bundle.js").Bundle} Bundle */
/** @typedef {import("./app.js").Server} Server */
/** @typedef {import("./dom.js").Option} Option */

const MAX_SUGGESTIONS = 30, HALF_DAY_NS = 43200e9;
const SUGGESTED_LABELS = ["service_name", "comm", "thread", "container_name", "pod", "user", "host"];

/** @type {Option[]} */
const RECENT = [["1m", "Last minute"], ["", "Last 5 minutes"], ["15m", "Last 15 minutes"], ["1h", "Last hour"],
  ["6h", "Last 6 hours"], ["24h", "Last day"], ["7d", "Last week"]];

/** @type {Record<string, string>} */
const METRIC_TITLES = {
  wall: "Wall clock", cpu: "On a CPU", runnable: "Waiting for a CPU", blocked: "Blocked", offcpu: "Off the CPU",
  syscall: "In syscalls", spawn: "Spawns", task: "Parked tasks",
};

/** @param {string} metric */
export const metricTitle = (metric) => Object.hasOwn(METRIC_TITLES, metric) ? METRIC_TITLES[metric] : metric;

/** @param {Bundle} bundle */
const windowText = (bundle) => `${period(bundle.at(0), bundle.at(bundle.length), bundle.length < 1e10 ? 3 : 0)} (${duration(bundle.length)})`;

/**
 * What the server reads differently, since it may be in another zone. A time of day is the last
 * before now, or the nearest to a recording.
 * @param {string} text @param {Pick<Bundle, "at" | "length"> | null} recording
 */
export function inLocalTime(text, recording) {
  const sinceBoot = /^(\d+(?:\.\d+)?) ?s after boot$/.exec(text);
  if (sinceBoot) return instant(BigInt(Math.round(Number(sinceBoot[1]) * 1e6)) * 1000n);
  const isClock = /^\d\d?:\d\d(:\d\d(\.\d+)?)?$/.test(text);
  if (!isClock && !/^\d{4}-\d\d-\d\d[ T][\d:.]+$/.test(text)) return text;
  const latest = recording ? recording.at(recording.length / 2 + HALF_DAY_NS) : BigInt(Date.now()) * 1_000_000n;
  const date = new Date(isClock ? `${day(latest)} ${text}` : text);
  if (isClock && date.getTime() > latest / 1_000_000n) date.setDate(date.getDate() - 1);
  return Number.isNaN(date.getTime()) ? text : date.toISOString();
}

/** @param {Server} server @param {Bundle | null} bundle @param {() => void} refresh */
function timeMenu(server, bundle, refresh) {
  // "Last minute", chosen again, is another minute.
  const choose = (/** @type {string} */ since, until = "") => since === get("since") && until === get("until") ? refresh() : go({ since, until });
  const inputs = ["From", "To"].map((label, index) =>
    el("input", { "aria-label": label, "value": bundle?.hasTimes && moment(bundle.at(index * bundle.length)), "size": 24 }));
  const apply = (/** @type {Event} */ event) => {
    const [since, until] = inputs.map((input) => inLocalTime(input.value.trim(), server.isDaemon ? null : bundle));
    event.preventDefault();
    choose(since, until);
  };
  const presets = server.isDaemon ? RECENT : [["", "The whole recording"]];
  const preset = get("until") ? null : presets.find(([since]) => since === get("since"));
  return el("details", { class: "popup" },
    el("summary", { "aria-label": "Time" }, server.isDaemon && preset ? preset[1] : bundle ? windowText(bundle) : "Time"),
    el("div", {}, presets.map(([since, label]) => button(label, () => choose(since), { class: "quiet" })),
      el("form", { onsubmit: apply }, inputs.map((input) => el("label", { class: "field" }, el("span", {}, input.ariaLabel), input)),
        el("p", { class: "place" }, "Local time, or how long ago, such as 10m."), el("button", {}, "Apply"))));
}

/** @param {Bundle | null} bundle */
function suggestions(bundle) {
  return el("datalist", { id: "filters" }, SUGGESTED_LABELS.flatMap((label) => {
    const values = [...new Set(bundle?.report.threads[label])].filter(Boolean).slice(0, MAX_SUGGESTIONS);
    return values.length < 2 ? [] : values.map((value) => el("option", { value: `{${label}=${JSON.stringify(bundle?.strings[value])}}` }));
  }));
}

/** A bare word is a process's name, and a bare number its pid. @param {string} text */
export function asSelector(text) {
  if (!text || text.includes("=")) return !text || text.startsWith("{") ? text : `{${text}}`;
  return /^\d+$/.test(text) ? `{pid="${text}"}` : `{comm=${JSON.stringify(text.slice(0, 15))}}`;
}

/** @param {Bundle | null} bundle */
function filterField(bundle) {
  const input = el("input", {
    "name": "select", "aria-label": "Filter", "value": get("select"), "list": "filters", "autocomplete": "off", "spellcheck": "false",
    "placeholder": "a process, a pid, or {unit=~\"post.*\"}", "onchange": () => afterClick(() => go({ select: asSelector(input.value.trim()) })),
  });
  return el("div", { class: "field filter" }, el("span", {}, "Filter"), input, suggestions(bundle),
    !!get("select") && button("Clear", () => go({ select: null }), { "class": "quiet", "aria-label": "Clear the filter" }));
}

/** @param {Server} server @param {Bundle | null} bundle the last that loaded @param {() => void} refresh */
export function selectionBar(server, bundle, refresh) {
  const { sources } = server, hasRange = !!(get("until") || (get("since") && !server.isDaemon));
  const metrics = bundle?.report.metrics.map(({ name }) => name) ?? Object.keys(METRIC_TITLES);
  return [
    sources.length > 1 && menu("Recording", sources.map(({ name }) => [name, name]), get("source"),
      (source) => go({ source, since: null, until: null, metric: null, after: null, baseline: null })),
    sources.length === 1 && el("strong", { title: sources[0].path }, sources[0].name),
    bundle?.hasTimes === false && !hasRange && !server.isDaemon ? null : isExported ? bundle && el("span", {}, windowText(bundle)) : timeMenu(server, bundle, refresh),
    hasRange && !isExported && button("Reset time", () => go({ since: null, until: null })),
    server.isDaemon && !get("until") && button("Refresh", refresh, { "aria-label": "Refresh", "title": bundle && windowText(bundle) }),
    server.isDaemon && !get("until") && boundCheckbox("Live", "paused", { title: "Ask again every 15 s", off: "1" }),
    server.isDaemon && !get("until") && bundle && el("span", { class: "place" }, `as of ${clock(bundle.at(bundle.length), 0)}`),
    menu("Metric", metrics.map((name) => [name, metricTitle(name)]), get("metric") || (bundle?.metric ?? ""), (metric) => go({ metric })),
    isExported ? el("code", {}, bundle?.report.selection) : filterField(bundle),
    checkbox("Idle waits", !!get("idle"), (isOn) => go({ idle: isOn ? "1" : null }), "Waiting for work, as an event loop or a parked pool thread does"),
  ];
}

addEventListener("click", (event) => {
  for (const popup of document.querySelectorAll("details.popup[open]")) {
    if (!event.composedPath().includes(popup)) popup.removeAttribute("open");
  }
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelector("details.popup[open]")?.removeAttribute("open");
});
