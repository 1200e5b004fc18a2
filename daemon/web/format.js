// Numbers and times as text, rounded as the command line rounds them.

/** As printf does it: a value exactly halfway goes to the even digit. @param {number} value @param {number} digits */
function fixed(value, digits) {
  const isTie = Number.isInteger(value * 2 ** (digits + 1)) && value * 10 ** digits % 1 === 0.5;
  return (isTie ? 2 * Math.round(value * 10 ** digits / 2) / 10 ** digits : value).toFixed(digits);
}

/** @param {number} value @param {number} [width] */
const padded = (value, width = 2) => String(Math.floor(value)).padStart(width, "0");

/** @param {number} ns */
export function duration(ns) {
  const seconds = Math.round(ns / 1e9);
  if (ns < 1000) return ns >= 1 ? `${Math.round(ns)} ns` : "0";
  if (seconds >= 3600) return `${Math.floor(seconds / 3600)}h${padded(seconds / 60 % 60)}m`;
  if (seconds >= 120) return `${Math.floor(seconds / 60)}m${padded(seconds % 60)}s`;
  let value = ns / 1000, unit = 0;
  for (; value >= 999.5 && unit < 2; unit++) value /= 1000;
  return `${fixed(value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${["us", "ms", "s"][unit]}`;
}

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} number */
export const count = (number) => grouped.format(number);

/** @param {number} number @param {string} noun */
export const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

/** @param {number} value @param {string} unit */
function scaled(value, unit) {
  let step = 0;
  for (; value >= 999.5; step++) value /= 1000;
  return `${fixed(value, !step || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2)} ${["", ..."kMGTPE"][step]}${unit}`.trim();
}

/** The unit of a folded file with fractional or huge weights is a power of ten. @param {string} unit */
export const unitSize = (unit) => /^1e-?\d+$/.test(unit) ? Number(unit) : 1;

/** A cost in a report's unit. @param {number} value @param {string} unit @returns {string} */
export function amount(value, unit) {
  const real = value * unitSize(unit);
  if (real !== value) return real >= 999.5 && real < 1e18 ? amount(real, "count") : String(Number(real.toPrecision(3)));
  return unit === "nanoseconds" ? duration(value) : unit === "bytes" ? scaled(value, "B") : value < 1e6 ? count(value) : scaled(value, "");
}

/** Never 0% or 100% unless that is exact. @param {number} share */
export function percent(share) {
  if (!(share > 0 && share < 1)) return `${(100 * share || 0).toFixed(0)}%`;
  return share < 0.0005 ? "<0.1%" : `${fixed(Math.min(100 * share, 99.9), 1)}%`;
}

/** The conservative and the aggressive estimate. @param {import("./types.js").Estimates} ns @param {number} [divisor] */
export function latency(ns, divisor = 1) {
  const [low, high] = [ns.conservative, ns.aggressive].map((value) => duration(Math.floor(value / divisor)));
  const [number, unit] = low.split(" ");
  return low === high ? high : `${unit && high.endsWith(` ${unit}`) ? number : low}-${high}`;
}

/** @param {string | null} path */
export const basename = (path) => (path ?? "").slice((path ?? "").lastIndexOf("/") + 1);

/** The source line if it is known, or else the module. @param {import("./types.js").Frame} frame */
export const place = (frame) => frame.line ? `${basename(frame.file)}:${frame.line}` : basename(frame.module);

/** Unix nanoseconds, which a number cannot hold. @param {string | null} text an instant from a report, or null for a file with no date */
export function parseInstant(text) {
  if (!text || text.startsWith("boot+")) return BigInt(text?.slice(5).replace(".", "") ?? 0);
  return BigInt(Date.parse(`${text.slice(0, 19)}Z`)) * 1_000_000n + BigInt(text.slice(20, 29));
}

/** As the server takes it: RFC 3339 without trailing zeroes, or a time since boot. @param {bigint} ns */
export function instant(ns) {
  if (!hasDate(ns)) return `boot+${ns / 1_000_000_000n}.${padded(Number(ns % 1_000_000_000n), 9)}`;
  const fraction = `.${padded(Number(ns % 1_000_000_000n), 9)}`.replace(/\.?0*$/, "");
  return `${new Date(Number(ns / 1_000_000n)).toISOString().slice(0, 19)}${fraction}Z`;
}

/** `perf script` counts from the host's boot, and no host stays up for 20 years. @param {bigint} ns */
export const hasDate = (ns) => ns >= 20n * 365n * 86_400n * 1_000_000_000n;

/** The local time of day, or without a date the seconds since boot. @param {bigint} ns @param {number} [decimals] */
export function clock(ns, decimals = 3) {
  const date = new Date(Number(ns / 1_000_000n));
  const fraction = decimals ? `.${padded(Number(ns % 1_000_000_000n), 9).slice(0, decimals)}` : "";
  if (!hasDate(ns)) return `${ns / 1_000_000_000n}${fraction} s`;
  return `${padded(date.getHours())}:${padded(date.getMinutes())}:${padded(date.getSeconds())}${fraction}`;
}

/** As the fields for a time take it. @param {bigint} ns @param {number} [decimals] */
export const moment = (ns, decimals) => hasDate(ns) ? `${day(ns)} ${clock(ns, decimals)}` : `${clock(ns, decimals)} after boot`;

/** @param {bigint} start @param {bigint} end @param {number} [decimals] */
export function period(start, end, decimals) {
  if (!hasDate(end)) return `${clock(start, decimals)} to ${moment(end, decimals)}`;
  return `${moment(start, decimals)} to ${(day(end) === day(start) ? clock : moment)(end, decimals)}`;
}

/** The local date. @param {bigint} ns */
export function day(ns) {
  const date = new Date(Number(ns / 1_000_000n));
  return `${date.getFullYear()}-${padded(date.getMonth() + 1)}-${padded(date.getDate())}`;
}

/** FNV-1a. @param {string} text */
export function hash(text) {
  let value = 0x811c9dc5;
  for (let i = 0; i < text.length; i++) value = Math.imul(value ^ text.charCodeAt(i), 0x01000193);
  return value >>> 0;
}

/** What a report's costs are shares of. @param {import("./types.js").Report} report */
export const wholeOf = (report) => report.total + (report.task_total ?? 0);
