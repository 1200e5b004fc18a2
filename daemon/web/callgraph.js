// The costliest functions, each drawn once, with arrows as thick as what flows through them.
import { STATES } from "./bundle.js";
import { flat, walk } from "./calltree.js";
import { el } from "./dom.js";
import { amount, percent } from "./format.js";
import { layOut, spot } from "./layers.js";
import { stateLines } from "./parts.js";
import { box, textWidth } from "./pen.js";
import { Plot } from "./plot.js";
import { colour, mix } from "./theme.js";

/** @typedef {import("./bundle.js").Func} Func */
/** @typedef {import("./calltree.js").CallNode} CallNode */
/** @typedef {import("./pen.js").Pen} Pen */
/** @typedef {import("./layers.js").Spot & {row: import("./calltree.js").FlatRow}} Vertex */
/** @typedef {import("./layers.js").Link & {cost: number, isDirect: boolean}} Edge */

const MAX_VERTICES = 40, MAX_EDGES = 70, MIN_EDGE = 0.01, HEIGHT = 42, PITCH = 76, MARGIN = 12, MIN_WIDTH = 130, MAX_WIDTH = 210;

/**
 * A function that only passes one caller's cost on to one callee says little, and in the kernel
 * there are long chains of them.
 * @param {CallNode} tree @param {number} least @param {(func: Func) => boolean} isAskedFor whatever it costs
 */
function chooseFunctions(tree, least, isAskedFor) {
  const telling = new Set();
  walk(tree, (node) => {
    const { func, children } = node;
    const isPassage = children.length > 0 && children[0].total > 0.9 * node.total;
    if (!isPassage || (func.kind !== "kernel" && children[0].func.module !== func.module) || node.parent?.children[0] !== node ||
      node.total < 0.9 * node.parent.total) telling.add(func);
    return node.total >= least / 4;
  });
  const worth = (/** @type {import("./calltree.js").FlatRow} */ row) => row.own + row.total * (row.func.kind === "kernel" ? 0.3 : 1);
  const rows = [...flat(tree).values()].sort((a, b) => worth(b) - worth(a));
  const asked = rows.filter(({ func }) => func === tree.func || isAskedFor(func)).sort((a, b) => b.total - a.total).slice(0, MAX_VERTICES / 2);
  const chosen = new Set([...asked, ...rows.filter(({ func, total }) => total >= least && (telling.has(func) || func.kind === "managed"))].slice(0, MAX_VERTICES));
  return rows.filter((row) => chosen.has(row));
}

/** A recursive path counts once for each edge. @param {CallNode} tree @param {Map<Func, Vertex>} vertices */
function findEdges(tree, vertices) {
  /** @type {Map<string, Edge & {open: number}>} */
  const edges = new Map();
  /** @type {{node: CallNode, edge: {open: number} | undefined}[]} */
  const callers = [];
  walk(tree, (node) => {
    const to = vertices.get(node.func), caller = callers.at(-1)?.node, from = caller && vertices.get(caller.func);
    const key = to && `${caller?.func.id} ${node.func.id}`;
    if (key && from && from !== to && !edges.has(key)) edges.set(key, { from, to, route: [], cost: 0, isDirect: false, open: 0 });
    const edge = key ? edges.get(key) : undefined;
    if (edge && !edge.open++) edge.cost += node.total;
    if (edge && node.parent === caller) edge.isDirect = true;
    if (to) callers.push({ node, edge });
  }, (node) => {
    const edge = callers.at(-1)?.node === node && callers.pop()?.edge;
    if (edge) edge.open--;
  });
  const order = [...edges.values()].sort((a, b) => b.cost - a.cost);
  return order.filter((edge, index) => (index < MAX_EDGES && edge.cost >= MIN_EDGE * tree.total) || edge === order.find(({ to }) => to === edge.to));
}

export class CallGraph {
  /**
   * @param {CallNode} tree top-down
   * @param {import("./calltables.js").Look} look
   * @param {number} threshold a share of the tree, under which functions are left out
   * @param {Func | null} selected
   * @param {(func: Func | null) => void} onSelect
   */
  constructor(tree, look, threshold, selected, onSelect) {
    this.look = look;
    this.selected = selected;
    this.hasScrolled = false;
    this.vertices = chooseFunctions(tree, Math.max(threshold, 0.005) * tree.total, (func) => func === selected || !!look.matches?.(func))
      .map((row) => ({ ...spot(Math.min(Math.max(textWidth(row.func.name, true) + 18, MIN_WIDTH), MAX_WIDTH)), row }));
    this.edges = findEdges(tree, new Map(this.vertices.map((vertex) => [vertex.row.func, vertex])));
    this.size = layOut(this.vertices, this.edges);
    /** @type {Plot} */
    this.plot = new Plot({
      name: "Call graph",
      height: () => this.size.layers * PITCH - PITCH + HEIGHT + 2 * MARGIN,
      draw: (pen) => {
        this.revealRoot();
        for (const edge of this.edges) this.drawEdge(pen, edge);
        /** @type {import("./plot.js").Point[]} */
        const taken = [];
        for (const edge of this.edges) this.drawCost(pen, edge, taken);
        for (const vertex of this.vertices) this.drawVertex(pen, vertex);
      },
      tip: (at) => this.tip(this.vertexAt(at)),
      click: (at) => onSelect(this.vertexAt(at)?.row.func ?? null),
      key: (event) => {
        const next = this.neighbour(event.key);
        if (next) onSelect(next.row.func);
        return !!next;
      },
    });
    this.plot.element.style.minWidth = `${Math.ceil(this.size.width) + 2 * MARGIN + 50}px`;
    this.element = el("div", { class: "graph" }, this.plot.element);
  }

  /** @param {Func | null} func */
  mark(func) {
    this.selected = func;
    this.plot.paint();
  }

  /** A wide graph would open at its left edge. */
  revealRoot() {
    const [root] = this.vertices.filter(({ layer }) => !layer).sort((a, b) => b.row.total - a.row.total);
    if (root && !this.hasScrolled) this.element.scrollLeft = this.position(root).x - this.element.clientWidth / 2;
    this.hasScrolled = true;
  }

  /** Its middle, and its top. @param {import("./layers.js").Spot} at */
  position({ x, layer }) {
    return { x: Math.round(x + (this.plot.width - this.size.width) / 2), y: MARGIN + layer * PITCH };
  }

  /** @param {import("./plot.js").Point} at */
  vertexAt(at) {
    return this.vertices.find((vertex) => {
      const { x, y } = this.position(vertex);
      return Math.abs(at.x - x) <= vertex.width / 2 && at.y >= y && at.y <= y + HEIGHT;
    });
  }

  /** @param {string} key */
  neighbour(key) {
    const at = this.vertices.find(({ row }) => row.func === this.selected);
    if (!at) return key.startsWith("Arrow") ? this.vertices[0] : undefined;
    const layer = this.vertices.filter((other) => other.layer === at.layer).sort((a, b) => a.x - b.x);
    return /** @type {Vertex | undefined} */ ({
      ArrowUp: this.edges.find(({ to }) => to === at)?.from, ArrowDown: this.edges.find(({ from }) => from === at)?.to,
      ArrowLeft: layer[layer.indexOf(at) - 1], ArrowRight: layer[layer.indexOf(at) + 1],
    }[key]);
  }

  /** @param {Edge} edge */
  isMarked({ from, to }) {
    return this.vertices.some((vertex) => vertex.row.func === this.selected && (vertex === from || vertex === to));
  }

  /** Where it leaves one layer and enters the next, for each gap that it crosses. @param {Edge} edge */
  hops({ route }) {
    const toward = (/** @type {import("./layers.js").Spot} */ at, /** @type {import("./layers.js").Spot} */ other) =>
      this.position(at).x + Math.tanh((other.x - at.x) / 300) * at.width * 0.45;
    return route.slice(1).map((lower, i) => ({ x1: toward(route[i], lower), y1: this.position(route[i]).y + HEIGHT, x2: toward(lower, route[i]), y2: this.position(lower).y }));
  }

  /** @param {Pen} pen @param {Edge} edge */
  drawEdge(pen, edge) {
    const hops = this.hops(edge), isDown = edge.route[0] === edge.from, first = hops[0], last = hops[hops.length - 1];
    const stroke = colour(this.isMarked(edge) ? "accent" : "edge"), width = 1 + 5 * Math.sqrt(edge.cost / this.look.whole), head = 3 + width / 2;
    const [x, y, back] = isDown ? [last.x2, last.y2, -7] : [first.x1, first.y1, 7];
    if (isDown) last.y2 += back;
    else first.y1 += back;
    pen.path(hops.map(({ x1, y1, x2, y2 }, i) => `${i ? "L" : "M"}${x1} ${y1}C${x1} ${(y1 + y2) / 2} ${x2} ${(y1 + y2) / 2} ${x2} ${y2}`).join(""),
      { stroke, width, dashed: !edge.isDirect });
    pen.path(`M${x} ${y}l${-head} ${back}h${2 * head}z`, { fill: stroke });
  }

  /** Not where the box below says the same, or a costlier edge has its own. @param {Pen} pen @param {Edge} edge @param {import("./plot.js").Point[]} taken */
  drawCost(pen, edge, taken) {
    const { x1, y1, x2, y2 } = this.hops(edge)[0], text = amount(edge.cost, this.look.unit);
    if (edge.cost === /** @type {Vertex} */ (edge.to).row.total || (edge.cost < 0.03 * this.look.whole && !this.isMarked(edge))) return;
    if (taken.some(({ x, y }) => y === y1 && Math.abs(x - (x1 + x2) / 2) < 56)) return;
    taken.push({ x: (x1 + x2) / 2, y: y1 });
    pen.path(box((x1 + x2) / 2 + 4, (y1 + y2) / 2 - 9, textWidth(text) + 4, 14), { fill: colour("surface"), opacity: 0.85 });
    pen.text(text, (x1 + x2) / 2 + 6, (y1 + y2) / 2 - 2, colour("muted"));
  }

  /** The more cost of its own, the stronger its colour. @param {Pen} pen @param {Vertex} vertex */
  drawVertex(pen, vertex) {
    const { func, own, total, states, ownStates } = vertex.row, { unit, whole, matches } = this.look, { x, y } = this.position(vertex);
    const width = Math.round(vertex.width), left = x - Math.round(width / 2), isMarked = func === this.selected || matches?.(func);
    const tint = ownStates.some(Boolean) ? `flame-${STATES[ownStates.indexOf(Math.max(...ownStates))]}` : "flame-running";
    pen.rect(left, y, width, HEIGHT, mix(colour("page"), colour(tint), Math.min(2 * Math.sqrt(own / whole), 1)), () => func.name);
    states.reduce((from, ns, state) => {
      if (ns) pen.rect(from, y + HEIGHT - 4, width * ns / total, 4, colour(STATES[state]));
      return from + width * ns / total;
    }, left);
    pen.path(box(left + 0.5, y + 0.5, width - 1, HEIGHT - 1), { stroke: colour(isMarked ? "text" : "edge"), width: isMarked ? 2 : 1 });
    pen.text(func.name, x, y + 12, colour("text"), { align: "center", bold: func.kind !== "kernel", room: width - 12 });
    pen.text(own >= MIN_EDGE * whole ? `${amount(own, unit)} of ${amount(total, unit)}` : `${amount(total, unit)} · ${percent(total / whole)}`, x, y + 27, colour("text"), { align: "center" });
  }

  /** @param {Vertex | undefined} vertex */
  tip(vertex) {
    if (!vertex) return null;
    const { func, own, total, states } = vertex.row, { unit, whole } = this.look;
    return [el("strong", { class: "name" }, func.name), el("div", { class: "place" }, func.module),
      el("div", {}, `${amount(total, unit)} (${percent(total / whole)}), own ${amount(own, unit)}`), ...stateLines(states)];
  }
}
