// The page: its bars, and the view that the URL names.
import { abandon, ask, isExported } from "./api.js";
import { Bundle, unpacked } from "./bundle.js";
import { selectionBar } from "./controls.js";
import { button, el, empty, failure, fill } from "./dom.js";
import { clock } from "./format.js";
import { helpButton, listenForKeys } from "./keys.js";
import { keepCurrent, loaded, putOff } from "./live.js";
import { hideTip } from "./plot.js";
import { shareMenu } from "./share.js";
import { SELECTION, get, go, isRelative, link, selection, watch } from "./state.js";
import { summary } from "./summary.js";
import { nextTheme, theme } from "./theme.js";
import { views } from "./views.js";

/** @typedef {import("./types.js").Parameters} Parameters */
/** @typedef {{sources: import("./types.js").Source[], isLive: boolean, isDaemon: boolean}} Server */

const offered = views.filter((view) => !(isExported && view.needsServer));
const tabs = el("nav", { "aria-label": "Views" });
const share = el("span");
const controls = el("div", { class: "controls" });
const figures = el("div", { class: "summary" });
const trouble = el("div");
const main = el("main");
let showing = new AbortController();
/** @type {Server | null} */
let server = null;
/** @type {Bundle | null} */
let lastBundle = null;
/** The selection of `lastBundle`, if its samples cannot change. Another view of it need not load them again. */
let lasting = "";

const currentView = () => offered.find((view) => view.name === get("view")) ?? offered[0];

/** @returns {Promise<Server>} */
async function describeServer() {
  if (isExported) return { sources: [], isLive: false, isDaemon: false };
  const [status, { sources }] = await Promise.all([ask("status"), ask("sources").catch(() => ({ sources: [] }))]);
  return { sources, isLive: status.capturing, isDaemon: status.capturing || status.accepting };
}

/** An exported page has one set of samples, and the totals of each metric in its rankings. @param {Parameters} parameters */
async function load(parameters) {
  const report = unpacked(await ask("samples", parameters));
  const header = isExported ? await ask("rank", { ...parameters, metric: parameters.metric ?? report.metric }) : report;
  return new Bundle(report, header, !!parameters.idle);
}

/** @param {Server} host */
const mayMove = (host) => host.isDaemon || isRelative(get("since")) || isRelative(get("until"));

/** @param {Server} host @param {Bundle} bundle @param {AbortSignal} signal @returns {import("./views.js").Context} */
function contextFor(host, bundle, signal) {
  // "The last five minutes" would move between one report and the next.
  const { start: since, end: until } = bundle.report.window;
  const fixed = { ...selection(), ...(mayMove(host) && { since, until }), ...(isExported && { metric: bundle.metric }) };
  return {
    bundle, signal, selection: fixed, sources: host.sources, isLive: host.isLive, isDaemon: host.isDaemon, baselineWindow: null,
    ask: (route, more) => ask(route, { ...fixed, ...more }),
    load: (more) => load({ ...fixed, ...more }),
  };
}

/** @param {import("./views.js").View} view */
function tab(view) {
  const lack = lastBundle && view.lacks?.(lastBundle);
  return el("a", { "href": !lack && link({ view: view.name }), "aria-current": view === currentView() && "page", "role": "link", "aria-disabled": !!lack && "true", "title": lack }, view.title);
}

function showTabs() {
  fill(tabs, offered.map(tab));
  document.title = [currentView().title, get("source"), get("select"), "dwell"].filter(Boolean).join(" · ");
}

/** The control that had the keyboard gets it back. */
function showControls() {
  const label = controls.contains(document.activeElement) && document.activeElement?.ariaLabel;
  fill(controls, server && selectionBar(server, lastBundle, refresh));
  [...controls.querySelectorAll("*")].find((control) => label && control.ariaLabel === label && /** @type {HTMLElement} */ (control).focus());
}

/**
 * A daemon's window later gains the waits that had only just begun at its end, and a download will hold them.
 * @param {import("./views.js").Context} context
 */
function updateTotals({ load: reload, signal }) {
  figures.ariaBusy = "true";
  reload({}).then((bundle) => signal.aborted || fill(figures, summary(bundle)), (error) => signal.aborted || showFailure(error))
    .finally(() => { figures.ariaBusy = null; });
}

/** @param {import("./views.js").Context} context */
function showBars(context) {
  lastBundle = context.bundle;
  showTabs();
  showControls();
  fill(trouble);
  fill(figures, summary(context.bundle));
  fill(share, shareMenu(context, () => server?.isDaemon && updateTotals(context)));
}

/** @param {import("./views.js").Context} context */
async function render(context) {
  const view = currentView(), lack = view.lacks?.(context.bundle);
  watch(view.parameters ?? [], context.signal, showAnew);
  return lack ? empty("This file cannot say", lack) : view.render(context);
}

/** @param {AbortSignal} signal */
async function showView(signal) {
  server ??= await describeServer();
  const wanted = JSON.stringify(selection()), bundle = (lasting === wanted && lastBundle) || await load(selection());
  if (signal.aborted) return;
  lasting = mayMove(server) ? "" : wanted;
  const context = contextFor(server, bundle, signal);
  showBars(context);
  const content = await render(context).catch(failed);
  if (!signal.aborted) fill(main, content);
  putOff();
}

/** What is shown stays until the new is whole, and if the daemon is gone. @param {Server} host */
async function update(host) {
  const old = showing, next = new AbortController();
  const overtaken = new Promise((resolve) => old.signal.addEventListener("abort", resolve));
  const prepare = async () => {
    const context = contextFor(host, await load(selection()), next.signal), content = await render(context);
    await loaded(content, old.signal);
    if (old.signal.aborted) return;
    showing = next;
    old.abort();
    showBars(context);
    fill(main, content);
  };
  await Promise.race([prepare(), overtaken]).catch((error) =>
    fill(trouble, el("p", { class: "alarm", role: "alert" }, error.message, lastBundle && ` This is as of ${clock(lastBundle.at(lastBundle.length), 0)}.`)));
  if (showing !== next) next.abort();
}

/** @param {unknown} error */
function failed(error) {
  const reset = Object.fromEntries(SELECTION.map((name) => [name, null]));
  return failure(error, button("Try again", refresh), SELECTION.some(get) && button("Reset the selection", () => go(reset)));
}

/** Nothing of the selection before stays in sight. @param {unknown} error */
function showFailure(error) {
  showControls();
  fill(trouble);
  fill(figures);
  fill(share, shareMenu(null));
  fill(main, failed(error));
}

async function show() {
  const { signal } = showing;
  hideTip();
  fill(share, shareMenu(null));
  figures.ariaBusy = null;
  main.ariaBusy = "true";
  await showView(signal).catch((error) => signal.aborted || showFailure(error));
  if (!signal.aborted) main.ariaBusy = null;
}

function showAnew() {
  showing.abort();
  showing = new AbortController();
  abandon();
  show();
}

function refresh() {
  lasting = "";
  showAnew();
}

function themeButton() {
  const label = () => `Theme: ${theme()}`;
  const switcher = button(label(), nextTheme, { class: "quiet" });
  addEventListener("themechange", () => { switcher.textContent = label(); });
  return switcher;
}

fill(document.body,
  el("header", { class: "top" }, el("h1", {}, "dwell"), tabs, el("div", { class: "tools" }, share, themeButton(), helpButton())),
  controls, trouble, figures, fill(main, el("div", { class: "loading" }, "Loading…")));
listenForKeys(offered, refresh);
watch(null, null, showTabs);
watch([...SELECTION, "view"], null, showAnew);
showTabs();
show();
keepCurrent(() => !!server?.isDaemon && !get("until") && !get("paused"), () => update(/** @type {Server} */ (server)));
