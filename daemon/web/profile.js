// Where the cost is in the code: as a flame graph, a tree, a flat table, a call graph or its source.
import { boundCheckbox, boundMenu } from "./bound.js";
import { CallGraph } from "./callgraph.js";
import { flatTable, treeTable } from "./calltables.js";
import { bottomUp, flat, functionKey, matcher, topDown } from "./calltree.js";
import { costliest, details } from "./details.js";
import { button, card, choice, el, empty, fill, later } from "./dom.js";
import { FlameGraph, byModule, byState } from "./flame.js";
import { searchField, searchResult, threshold, thresholdMenu } from "./flametools.js";
import { latencies } from "./latencies.js";
import { source } from "./source.js";
import { adjust, get, go, watch } from "./state.js";
import { reasons } from "./summary.js";

/** @typedef {import("./calltree.js").CallNode} CallNode */
/** @typedef {import("./bundle.js").Func} Func */
/** @typedef {import("./dom.js").Child} Child */

/**
 * One way to show the profile.
 * @typedef {object} Display
 * @property {HTMLElement} element
 * @property {Child[]} tools
 * @property {() => void} mark after another frame was selected
 * @property {() => void} [adapt] after the zoom, the search or the threshold changed; without it, it is made anew
 */

/** @type {import("./dom.js").Option[]} */
const DISPLAYS = [["", "Flame graph"], ["tree", "Tree"], ["flat", "Flat"], ["graph", "Call graph"], ["source", "Source"]];

// A plot learns its size in one frame, and is drawn in the next.
const DRAWING_MS = 100;
const afterDrawing = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, DRAWING_MS)));

class ProfileView {
  /** @param {import("./views.js").Context} context */
  constructor(context) {
    this.context = context;
    this.tree = topDown(context.bundle);
    this.inverted = bottomUp(this.tree);
    /** @type {ReturnType<typeof flat> | null} */
    this.flatRows = null;
    this.tools = el("div", { class: "toolbar" });
    this.status = el("span", { class: "tools" });
    this.body = el("div");
    this.panel = el("aside", { "class": "details", "aria-label": "Selected frame" });
    this.search = searchField("search", "Search functions");
    this.panelSwitch = boundCheckbox("Details", "panel", { off: "off" });
    this.element = el("section", { class: "card" }, this.tools, el("div", { class: "split" }, this.body, this.panel));
    this.display = this.show();
    // The panel sums the whole tree by function, so the picture comes first.
    fill(this.panel, later(afterDrawing().then(() => void this.showPanel())));
    this.panel.hidden = !!get("panel");
    watch(["show", "direction"], context.signal, () => { this.display = this.show(); });
    watch(["zoom", "search", "merge", "colour"], context.signal, () => this.adapt());
    watch(["frame", "function", "line", "panel"], context.signal, () => {
      this.display.mark();
      this.showPanel();
    });
  }

  get isBottomUp() {
    return get("direction") === "up" && (!get("show") || get("show") === "tree");
  }

  get root() {
    return this.isBottomUp ? this.inverted : this.tree;
  }

  get focus() {
    return this.root.find(get("zoom"));
  }

  get selectedNode() {
    const node = this.root.find(get("frame"));
    return node.parent && node.key() === get("frame") ? node : null;
  }

  get selectedFunction() {
    return (get("function") && [...this.context.bundle.functions.values()].find((func) => functionKey(func) === get("function"))) || null;
  }

  get look() {
    return { unit: this.context.bundle.unit, whole: this.tree.total, matches: matcher(get("search")) };
  }

  /** @param {CallNode | null} node */
  selectNode(node) {
    adjust({ frame: node?.key(), function: node?.parent && functionKey(node.func), line: null });
  }

  /** @param {Func | null} func */
  selectFunction(func) {
    adjust({ frame: null, function: func && functionKey(func), line: null });
  }

  /** @returns {Display} */
  flame() {
    const graph = new FlameGraph(this.root, { unit: this.look.unit, onSelect: (node) => this.selectNode(node), onZoom: (node) => go({ zoom: node.key() }) });
    const adapt = () => graph.update({
      focus: this.focus, selected: this.selectedNode, marked: this.selectedFunction, matches: this.look.matches,
      threshold: threshold(), colours: get("colour") ? byModule : byState,
    });
    adapt();
    const colours = boundMenu("Colour", [["", "by state"], ["module", "by module"]], "colour");
    return { element: graph.element, tools: [thresholdMenu(), colours, graph.plot.saveButton()], mark: adapt, adapt };
  }

  /** @returns {Display} */
  treeTable() {
    const { isBottomUp, context } = this;
    /** @type {ReturnType<typeof treeTable> | undefined} */
    let table;
    const element = later(Promise.resolve(isBottomUp || !context.bundle.hasTimes ? null : latencies(context)).then((latencyOf) => {
      table = treeTable(this.focus, this.look, {
        selected: this.selectedNode, isBottomUp, latencyOf, onSelect: (node) => this.selectNode(node), onOpen: (node) => go({ zoom: node.key() }),
      });
      table.mark(this.selectedNode);
      return table.element;
    }));
    return { element, tools: [], mark: () => table?.mark(this.selectedNode) };
  }

  /** @returns {Display} */
  flatTable() {
    const rows = flat(this.focus);
    const table = flatTable([...rows.values()], this.look, ({ func }) => this.selectFunction(func),
      ({ heaviest }) => go({ show: null, direction: null, frame: heaviest.key() }));
    const mark = () => table.mark([...rows.values()].find(({ func }) => functionKey(func) === get("function")) ?? null);
    mark();
    return { element: table.element, tools: [], mark };
  }

  /** @returns {Display} */
  callGraph() {
    const graph = new CallGraph(this.focus, this.look, threshold(), this.selectedFunction, (func) => this.selectFunction(func));
    const mark = () => graph.mark(this.selectedFunction);
    mark();
    const key = el("p", { class: "place" }, "The costliest functions, with their own cost of their total. A dashed arrow passes through others.");
    return { element: el("div", {}, key, graph.element), tools: [thresholdMenu(), graph.plot.saveButton()], mark };
  }

  /** With nothing selected, that of the function with most cost of its own. @returns {Display} */
  source() {
    const element = el("div"), rows = [...(this.flatRows ??= flat(this.tree)).values()].filter(({ func }) => func.kind === "code" || func.kind === "managed");
    const heaviest = rows.sort((a, b) => b.own - a.own)[0]?.func;
    const mark = () => {
      const func = this.selectedFunction;
      fill(element, source(this.context, func && func.kind !== "process" ? func : heaviest, Number(get("line"))));
    };
    mark();
    return { element, tools: [], mark, adapt: () => {} };
  }

  /** A path means something else in a tree that is the other way up. @param {import("./types.js").Parameters} changes */
  turn(changes) {
    const isUp = (changes.direction ?? get("direction")) === "up" && ["", "tree"].includes(changes.show ?? get("show"));
    go({ ...changes, ...(isUp !== this.isBottomUp && { zoom: null, frame: null }) });
  }

  /** Keeps the keyboard where it was. */
  show() {
    const name = get("show"), { activeElement: active } = document;
    const pressed = active instanceof HTMLButtonElement && this.tools.contains(active) && active.textContent;
    const display = name === "tree" ? this.treeTable() : name === "flat" ? this.flatTable() : name === "graph" ? this.callGraph() :
      name === "source" ? this.source() : this.flame();
    const direction = !["flat", "graph", "source"].includes(name) &&
      choice("Direction", [["", "Top down"], ["up", "Bottom up"]], get("direction"), (value) => this.turn({ direction: value }));
    const [left, right] = [[choice("Display", DISPLAYS, name, (show) => this.turn({ show })), direction], [...display.tools, this.panelSwitch]].map((tools) => el("div", { class: "tools" }, tools));
    if (!this.search.parentElement) this.tools.append(el("div"), this.search, this.status, el("div"));
    this.tools.firstChild?.replaceWith(left);
    this.tools.lastChild?.replaceWith(right);
    [...left.querySelectorAll("button")].find((each) => each.textContent === pressed)?.focus();
    fill(this.body, display.element);
    this.showStatus();
    return display;
  }

  adapt() {
    if (!this.display.adapt) this.display = this.show();
    this.display.adapt?.();
    this.showStatus();
  }

  showStatus() {
    fill(this.status, el("span", { class: "place", role: "status" }, searchResult(this.focus.parent ? this.focus : this.tree)),
      this.focus.parent && button("Zoom out", () => go({ zoom: null }), { title: `Zoomed in on ${this.focus.func.name}` }));
  }

  showPanel() {
    const func = this.selectedFunction, selected = this.selectedNode;
    this.panel.hidden = !!get("panel");
    if (this.panel.hidden) return;
    const rows = this.flatRows ??= flat(this.tree), everywhere = func ? rows.get(func) : undefined;
    const call = selected && (func?.kind === "process" || !this.isBottomUp) ? this.tree.find(selected.key()) : null;
    const node = call ?? everywhere?.heaviest;
    fill(this.panel, !func || !node ? costliest(this.context, [...rows.values()]) : details({ context: this.context, tree: this.tree, func, everywhere, node, isCall: !!call }, [
      button("Zoom in", () => go({ zoom: (selected ?? node).key(), ...(!selected && { direction: null }), ...(get("show") === "source" && { show: null }) })),
      everywhere && get("show") !== "source" && button("Show source", () => this.turn({ show: "source" })),
      everywhere && button("Find all", () => adjust({ search: `/^${func.name.replace(/[^\w\s]/g, "\\$&")}$/` })),
    ]));
  }
}

/** @type {import("./views.js").View} */
export const profile = {
  name: "profile",
  title: "Profile",
  render: (context) => context.bundle.header.total ? new ProfileView(context).element :
    card("Profile", [], empty("No samples", ...reasons(context.bundle.header))),
};
