// The keys that work everywhere, and the list of all.
import { button, el, facts } from "./dom.js";
import { go } from "./state.js";
import { nextTheme } from "./theme.js";

/** @type {[string, [string, string][]][]} */
const HELP = [
  ["Anywhere", [["1 2 3 …", "go to a view"], ["/", "search functions or threads"], ["f", "edit the filter"],
    ["r", "ask again"], ["t", "change the theme"], ["Alt ←", "undo a zoom or a selection"]]],
  ["Flame graphs and tables", [["Click, ↑ ↓ ← →", "select a frame"], ["Double click, Enter", "zoom in"],
    ["Backspace, Esc", "zoom out one step, or all the way"]]],
  ["Charts of time", [["Drag", "select that time"], ["+ -, Ctrl wheel", "zoom the threads' timeline"],
    ["a d", "move along it"], ["↑ ↓ ← →", "select, fold and unfold threads"]]],
];

const dialog = el("dialog", { "aria-label": "Keys" }, HELP.flatMap(([title, keys]) => [el("h2", {}, title), facts(keys)]),
  button("Close", () => dialog.close()));

function showHelp() {
  document.body.append(dialog);
  dialog.showModal();
}

export const helpButton = () => button("Keys", showHelp, { class: "quiet", title: "Keyboard shortcuts (?)" });

/** @param {string} selector */
const focus = (selector) => /** @type {HTMLElement | null} */ (document.querySelector(selector))?.focus();

/** @param {import("./views.js").View[]} views @param {() => void} refresh */
export function listenForKeys(views, refresh) {
  /** @type {Record<string, () => void>} */
  const actions = {
    ...Object.fromEntries(views.map(({ name }, index) => [index + 1, () => go({ view: name })])),
    "/": () => focus("main input[type=search]"), "f": () => focus("input[name=select]"), "r": refresh, "t": nextTheme, "?": showHelp,
  };
  addEventListener("keydown", (event) => {
    const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (isTyping || dialog.open || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}
