// Answers come from the server, or in an exported page from the page itself. None from a server is
// used twice: "the last minute" moves, a window that just ended still fills, and a daemon can stop.

/** @typedef {import("./types.js").Parameters} Parameters */

const embedded = document.getElementById("answers")?.textContent;

/**
 * @param {string} base64
 * @returns {Promise<{route: string, query: Record<string, string>, answer: {error?: {message: string}}}[]>}
 */
async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
}

const answers = embedded ? unpack(embedded) : null;

/** What the Threads view asks for. */
export const ALL_THREADS = { limit: "10000", metric: null, idle: null };

/** An exported page has one window and one filter. */
export const isExported = answers !== null;

/** By URL, the answers that were asked for early and that nobody has taken yet. @type {Map<string, Promise<unknown>>} */
const early = new Map();
let requests = new AbortController();

/** Relative, so that it works behind a proxy's prefix. @param {string} path @param {Parameters} parameters */
export function address(path, parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, value);
  query.sort();
  return `${path}?${query}`;
}

/** @param {string} url @param {AbortSignal} signal */
async function fetchJson(url, signal) {
  // A page opened as http://me:TOKEN@host may not fetch such a URL; the browser sends the token anyway.
  const response = await fetch(new URL(url, location.origin + location.pathname), { signal }).catch(() => {
    throw new Error(`${location.host} does not answer. Is dwell still running there?`);
  });
  const json = await response.json().catch(() => null);
  if (!response.ok || !json) throw new Error(json?.error?.message ?? `${location.host} answered ${response.status}, with no report.`);
  return json;
}

/** Each embedded answer lists the parameters that it depends on. @param {string} route @param {Parameters} parameters */
async function findEmbedded(route, parameters) {
  const found = (await answers)?.find((entry) => entry.route === route &&
    Object.entries(entry.query).every(([name, value]) => value === (parameters[name] ?? "")));
  if (!found) throw new Error("This exported page does not hold that. Open the recording with `dwell view` instead.");
  if (found.answer.error) throw new Error(found.answer.error.message);
  return found.answer;
}

/** An answer that was abandoned never comes, so that it is not shown as a failure. @param {string} url */
function request(url) {
  const { signal } = requests;
  return fetchJson(url, signal).catch((error) => signal.aborted ? new Promise(() => {}) : Promise.reject(error));
}

/**
 * @param {string} route under /api/v1/
 * @param {Parameters} [parameters]
 * @returns {Promise<any>}
 */
export function ask(route, parameters = {}) {
  if (answers) return findEmbedded(route, parameters);
  const url = address(`api/v1/${route}`, parameters), answer = early.get(url) ?? request(url);
  early.delete(url);
  return answer;
}

/** Starts what the next `ask` of the same will get. @param {string} route @param {Parameters} [parameters] */
export function askEarly(route, parameters = {}) {
  const answer = ask(route, parameters);
  early.set(address(`api/v1/${route}`, parameters), answer);
  return answer.catch(() => null);
}

/** Drops all that is under way. The server computes two answers at a time, and stops when a client hangs up. */
export function abandon() {
  requests.abort();
  requests = new AbortController();
  early.clear();
}
