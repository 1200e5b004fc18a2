// Keeps a daemon's page current, while nobody is working in it.

const PERIOD_MS = 15_000, CHECK_MS = 1000;
// What a click has opened would close, so the page waits this much longer.
const READING_MS = 45_000;
// The daemon spends at most this part of its time on one page.
const LOAD_SHARE = 0.1;

let dueMs = 0;

/** @param {number} [ms] */
export function putOff(ms = PERIOD_MS) {
  dueMs = Math.max(dueMs, performance.now() + ms);
}

const isInUse = () => document.hidden || !!document.querySelector("[aria-busy], details.popup[open], dialog[open], input:not([type=checkbox]):focus") ||
  getSelection()?.type === "Range";

/** @param {() => boolean} isWanted @param {() => Promise<void>} update */
export async function keepCurrent(isWanted, update) {
  addEventListener("keydown", () => putOff());
  addEventListener("pointerdown", (event) => putOff(event.target instanceof Element && event.target.closest("main") ? READING_MS : PERIOD_MS));
  for (putOff(); ;) {
    await new Promise((resolve) => setTimeout(resolve, CHECK_MS));
    if (performance.now() < dueMs || !isWanted() || isInUse()) continue;
    const start = performance.now();
    await update();
    putOff(Math.max(PERIOD_MS, (performance.now() - start) / LOAD_SHARE));
  }
}

/** Until the parts that were still loading in it have come. @param {HTMLElement} content @param {AbortSignal} signal */
export async function loaded(content, signal) {
  while (content.querySelector("[aria-busy]") && !signal.aborted) await new Promise((resolve) => setTimeout(resolve, 50));
}
