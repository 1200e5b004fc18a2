// A flame graph of any tree of CallNodes, growing downwards.
import { STATES } from "./bundle.js";
import { el } from "./dom.js";
import { amount, basename, counted, hash, percent } from "./format.js";
import { stateLines } from "./parts.js";
import { box } from "./pen.js";
import { Plot } from "./plot.js";
import { colour, mix } from "./theme.js";

/** @typedef {import("./calltree.js").CallNode} CallNode */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {(node: CallNode) => [colour: string, share: number][]} Colours a frame's stripes, from the left */
/** @typedef {{node: CallNode, x: number, width: number, merged: CallNode[] | null}} Block merged stands for small siblings */

/**
 * @typedef {object} FlameOptions
 * @property {string} unit
 * @property {string} [name]
 * @property {Colours} [colours] if given, frames have no strip that shows their states
 * @property {(node: CallNode) => Child | Child[]} [describe] more for a frame's tip
 * @property {(node: CallNode | null) => void} [onSelect]
 * @property {(node: CallNode) => void} [onZoom]
 */

const ROW = 21, MIN_WIDTH = 1.5, MIN_TEXT_WIDTH = 24, STRIP = 3, MODULE_COLOURS = 6;

/** Neighbours differ a little, and the kernel is paler. @param {string} base @param {CallNode} node */
function shade(base, { func }) {
  return mix(colour(base), colour("surface"), (func.kind === "kernel" ? 0.45 : 0) + func.hash % 4 * 0.05);
}

/** The state that it is in most. @type {Colours} */
export function byState(node) {
  if (!node.states.some(Boolean)) return byModule(node);
  return [[shade(`flame-${STATES[node.states.indexOf(Math.max(...node.states))]}`, node), 1]];
}

/** @type {Colours} */
export function byModule(node) {
  const { kind, module } = node.func;
  const isPlain = kind === "process" || kind === "marker" || kind === "kernel";
  return [[shade(isPlain ? "flame-plain" : `module-${hash(basename(module) || node.func.name) % MODULE_COLOURS}`, node), 1]];
}

export class FlameGraph {
  /** @param {CallNode} root @param {FlameOptions} options */
  constructor(root, options) {
    this.options = options;
    this.root = root;
    this.focus = root;
    /** @type {CallNode | null} */
    this.selected = null;
    /** While no frame is selected, all of this function's are outlined. @type {import("./bundle.js").Func | null} */
    this.marked = null;
    /** @type {((func: import("./bundle.js").Func) => boolean) | null} */
    this.matches = null;
    /** Frames under this share of the focus merge with their like. */
    this.threshold = 0;
    this.colours = options.colours ?? byState;
    /** By depth. @type {Block[][]} */
    this.rows = [];
    this.speech = el("div", { class: "unseen", "aria-live": "polite" });
    this.plot = new Plot({
      name: options.name ?? "Flame graph",
      height: (width) => this.layOut(width),
      draw: (pen, width, top, bottom) => this.draw(pen, top, bottom),
      tip: (at) => this.tip(this.blockAt(at)),
      click: (at) => this.select(this.blockAt(at)?.node ?? null),
      doubleClick: (at) => this.zoom(this.blockAt(at)?.node ?? this.root),
      key: (event) => this.key(event.key),
    });
    this.element = this.plot.element;
    this.element.classList.add("flame");
    this.element.append(this.speech);
  }

  /** Calls nobody back. @param {Partial<Pick<FlameGraph, "root" | "focus" | "selected" | "marked" | "matches" | "threshold" | "colours">>} changes */
  update(changes) {
    const before = this.selected;
    Object.assign(this, changes);
    this.plot.redraw();
    if (this.selected && this.selected !== before) this.plot.reveal(this.selected.depth * ROW, (this.selected.depth + 1) * ROW);
  }

  /** @param {CallNode | null} node */
  select(node) {
    this.update({ selected: node });
    this.speech.textContent = node && this.caption(node);
    this.options.onSelect?.(node);
  }

  /** @param {CallNode} node */
  zoom(node) {
    this.update({ focus: node });
    this.options.onZoom?.(node);
  }

  /** Only what is wide enough to see is visited. Returns the height. @param {number} width */
  layOut(width) {
    const { focus } = this, scale = width / focus.total;
    const least = Math.max(MIN_WIDTH / scale, this.threshold * focus.total);
    this.rows = [this.root, ...focus.path()].map((node) => [{ node, x: 0, width, merged: null }]);
    for (let above = this.rows[focus.depth]; above.length;) {
      /** @type {Block[]} */
      const row = [];
      for (const block of above) if (!block.merged) addChildren(row, block, scale, least);
      if (row.length) this.rows.push(row);
      above = row;
    }
    return this.rows.length * ROW;
  }

  /** @param {import("./pen.js").Pen} pen @param {number} top @param {number} bottom */
  draw(pen, top, bottom) {
    for (let depth = Math.floor(top / ROW); depth < Math.min(bottom / ROW, this.rows.length); depth++) {
      for (const block of this.rows[depth]) this.drawBlock(pen, block, depth * ROW);
    }
    const outlines = this.rows.flat().filter(({ node, merged }) => !merged && (this.selected ? node === this.selected : node.func === this.marked))
      .map(({ node, x, width }) => box(x + 1, node.depth * ROW + 1, Math.max(width - 3, 1), ROW - 3));
    if (outlines.length) pen.path(outlines.join(""), { stroke: colour("text"), width: 2 });
  }

  /** @param {import("./pen.js").Pen} pen @param {Block} block @param {number} y */
  drawBlock(pen, { node, x, width, merged }, y) {
    const inner = Math.max(width - 1, 0.8), isFound = !!this.matches && (merged ?? [node]).some(({ func }) => this.matches?.(func));
    const isFaded = !isFound && (!!this.matches || node.depth < this.focus.depth);
    let left = x;
    for (const [fill, share] of merged ? [/** @type {const} */ ([colour(isFound ? "muted" : "flame-merged"), 1])] : this.colours(node)) {
      if (!share) continue;
      pen.rect(left, y, inner * share, ROW - 1, isFaded ? mix(fill, colour("surface"), 0.72) : fill,
        () => merged ? counted(merged.length, "small frame") : this.caption(node));
      left += inner * share;
    }
    if (width < MIN_TEXT_WIDTH) return;
    if (!merged && !isFaded && !this.options.colours) drawStrip(pen, node, x, y + ROW - 1 - STRIP, inner);
    pen.text(merged ? `${merged.length} small` : node.func.name, x + 4, y + ROW / 2 - 1.5,
      colour(isFaded || merged ? "muted" : "text"), { room: width - 8, bold: isFound || (!merged && node.func.kind === "process") });
  }

  /** @param {import("./plot.js").Point} at */
  blockAt({ x, y }) {
    return this.rows[Math.floor(y / ROW)]?.find((block) => x >= block.x && x < block.x + Math.max(block.width, MIN_WIDTH));
  }

  /** @param {number} cost */
  costText(cost) {
    return `${amount(cost, this.options.unit)} (${percent(cost / this.root.total)})`;
  }

  /** @param {CallNode} node */
  caption(node) {
    return `${node.func.name}: ${this.costText(node.total)}`;
  }

  /** @param {Block | undefined} block */
  tip(block) {
    if (!block) return null;
    const { node, merged } = block;
    if (merged) {
      return [el("strong", {}, counted(merged.length, "small frame")),
        el("div", {}, this.costText(merged.reduce((total, small) => total + small.total, 0))),
        el("div", { class: "place" }, merged.slice(0, 5).map(({ func }) => func.name).join(", "))];
    }
    return [el("strong", { class: "name" }, node.func.name), el("div", { class: "place" }, node.func.module),
      el("div", {}, this.costText(node.total), node.own > 0 && `, own ${this.costText(node.own)}`),
      ...stateLines(node.states), this.options.describe?.(node)].flat();
  }

  /** @param {string} key */
  key(key) {
    const at = this.selected, row = (at && this.rows[at.depth]?.filter(({ merged }) => !merged).map(({ node }) => node)) ?? [];
    /** @type {Record<string, CallNode | null | undefined>} */
    const moves = {
      ArrowUp: at?.parent, ArrowDown: at?.children[0], ArrowLeft: at && row[row.indexOf(at) - 1], ArrowRight: at && row[row.indexOf(at) + 1],
    };
    if (key in moves) this.select(moves[key] ?? at ?? this.focus);
    else if (key === "Enter" && at) this.zoom(at);
    else if (key === "Backspace") this.zoom(this.focus.parent ?? this.root);
    else if (key === "Escape" && this.focus !== this.root) this.zoom(this.root);
    else if (key === "Escape" && at) this.select(null);
    else return false;
    return true;
  }
}

/** Its split by state. @param {import("./pen.js").Pen} pen @param {CallNode} node @param {number} x @param {number} y @param {number} width */
function drawStrip(pen, { states, total }, x, y, width) {
  states.forEach((ns, state) => {
    if (ns) pen.rect(x, y, width * ns / total, STRIP, colour(STATES[state]));
    x += width * ns / total;
  });
}

/** @param {Block[]} row @param {Block} parent @param {number} scale pixels for a unit of cost @param {number} least */
function addChildren(row, parent, scale, least) {
  let next = parent.x;
  /** @type {Block | null} */
  let small = null;
  for (const node of parent.node.children) {
    const x = node.offset < 0 ? next : parent.x + node.offset * scale, width = node.total * scale;
    if (node.total >= least) {
      row.push({ node, x, width, merged: null });
      small = null;
    } else if (small && x - next < MIN_WIDTH) {
      small.merged?.push(node);
      small.width = x + width - small.x;
    } else {
      row.push(small = { node, x, width, merged: [node] });
    }
    next = x + width;
  }
}
