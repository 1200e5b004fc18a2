// A link to what is shown, and the same selection as a file.
import { address, isExported } from "./api.js";
import { button, copyButton, el, fill } from "./dom.js";
import { get, isRelative, link, viewState } from "./state.js";

/** @typedef {import("./views.js").Context} Context */

/** The server lists them in the page. @type {{name: string, title: string, extension: string, is_inline: boolean, needs_runs: boolean}[]} */
const FORMATS = JSON.parse(document.documentElement.dataset.formats ?? "[]");

/** With every time fixed at what is shown. A relative baseline that is not in use is left out. @param {Context} context */
async function fixedLink({ selection: { since, until }, baselineWindow }) {
  const moves = isRelative(get("baseline-since")) || isRelative(get("baseline-until")), baseline = moves ? await baselineWindow : null;
  return location.origin + location.pathname + link({ since, until, ...(moves && { "baseline-since": baseline?.start, "baseline-until": baseline?.end }) });
}

/** The route includes idle waits unless it is told not to. @param {Context} context */
function downloads({ selection, bundle }) {
  const parameters = { ...selection, metric: bundle.metric, idle: bundle.showsIdle ? "1" : "0" };
  const hasRuns = bundle.hasTimes && bundle.report.threads.tid.some(Boolean);
  return FORMATS.filter((format) => hasRuns || !format.needs_runs).map(({ name, title, extension, is_inline: isInline }) =>
    el("a", { href: address("debug/pprof/wall", { ...parameters, format: name, view: name === "html" ? viewState() : null }), download: isInline ? `stacks${extension}` : true }, title));
}

/** @param {Context | null} context null while a selection loads, and if it fails @param {() => void} [onOpen] of the downloads */
export function shareMenu(context, onOpen) {
  if (isExported) return null;
  if (!context) return [button("Copy link", () => {}, { class: "quiet", disabled: true }), button("Download", () => {}, { class: "quiet menu", disabled: true })];
  const copy = copyButton("Copy link", () => fixedLink(context));
  copy.className = "quiet";
  copy.title = "A link to exactly this window and view";
  const list = el("div", {}, downloads(context));
  const menu = el("details", { class: "popup right" }, el("summary", { class: "quiet" }, "Download"), list);
  menu.addEventListener("toggle", () => menu.open && fill(list, downloads(context)) && onOpen?.());
  return [copy, menu];
}
