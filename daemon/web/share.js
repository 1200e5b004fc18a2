// A link to what is shown, and the same selection as a file.
import { address, isExported } from "./api.js";
import { copyButton, el } from "./dom.js";
import { link } from "./state.js";

/** @type {[format: string, label: string][]} */
const FORMATS = [
  ["html", "Web page"],
  ["dwell", "Recording"],
  ["pprof", "pprof"],
  ["folded", "Folded stacks"],
  ["speedscope", "speedscope"],
  ["trace", "Perfetto trace"],
  ["dot", "Graphviz"],
];

/** @param {import("./views.js").Context} context */
export function shareMenu({ selection, bundle }) {
  if (isExported) return null;
  const { since, until } = selection;
  const copy = copyButton("Copy link", () => location.origin + location.pathname + link({ since, until }));
  copy.className = "quiet";
  copy.title = "A link to exactly this window and view";
  return [copy, el("details", { class: "popup right" }, el("summary", { class: "quiet" }, "Download"),
    el("div", {}, FORMATS.map(([format, label]) => el("a", {
      href: address("debug/pprof/wall", { ...selection, metric: bundle.metric, format }), download: format === "folded" ? "stacks.folded" : true,
    }, label))))];
}
