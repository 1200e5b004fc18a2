// A canvas that follows its width and the theme, shows tips, and saves as SVG.
import { button, download, el, fill } from "./dom.js";
import { canvasPen, drawSvg } from "./pen.js";
import { colour } from "./theme.js";

/** @typedef {import("./pen.js").Pen} Pen */
/** @typedef {import("./dom.js").Child} Child */
/** @typedef {{x: number, y: number}} Point */

/**
 * Coordinates are those of the whole plot, even if only a part is on the screen.
 * @typedef {object} PlotOptions
 * @property {string} name for its file and for screen readers
 * @property {(width: number) => number} height
 * @property {(pen: Pen, width: number, top: number, bottom: number) => void} draw only top to bottom is needed
 * @property {(at: Point) => Child | Child[]} [tip]
 * @property {(at: Point) => void} [click]
 * @property {(at: Point) => void} [doubleClick]
 * @property {(from: Point, to: Point) => void} [drag]
 * @property {(pen: Pen, from: Point, to: Point) => void} [drawDrag]
 * @property {(event: KeyboardEvent) => boolean} [key] whether it was used
 * @property {(at: Point, factor: number) => void} [zoom] for the wheel with Ctrl, or a pinch
 */

const MIN_DRAG = 4;
const tooltip = el("div", { class: "tooltip", role: "tooltip", hidden: true });

/** @param {Child | Child[]} content @param {MouseEvent} event */
function showTip(content, event) {
  tooltip.hidden = !content;
  if (!content) return;
  if (!tooltip.isConnected) document.body.append(tooltip);
  const { offsetWidth: width, offsetHeight: height } = fill(tooltip, content);
  tooltip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - width - 8), 0)}px`;
  tooltip.style.top = `${event.clientY + (event.clientY + height + 26 < innerHeight ? 18 : -height - 10)}px`;
}

export function hideTip() {
  tooltip.hidden = true;
}

/** @type {WeakMap<Element, Plot>} */
const plots = new WeakMap();
addEventListener("themechange", () => document.querySelectorAll(".plot").forEach((element) => plots.get(element)?.redraw()));

/** If the style sheet limits its height, it scrolls, and the canvas stays the size of what is seen. */
export class Plot {
  /** @param {PlotOptions} options */
  constructor(options) {
    this.options = options;
    this.width = 0;
    /** @type {{from: Point, to: Point} | null} */
    this.dragged = null;
    this.canvas = el("canvas", { role: "img", "aria-label": options.name, tabindex: options.key && 0 });
    this.sheet = el("div", {}, this.canvas);
    this.element = el("div", { class: options.drag ? "plot draggable" : "plot", onscroll: () => this.paint() }, this.sheet);
    plots.set(this.element, this);
    new ResizeObserver(() => this.redraw()).observe(this.element);
    this.listen();
  }

  /** After what it shows has changed. */
  redraw() {
    if (!this.element.clientWidth) return;
    this.width = this.element.clientWidth;
    this.sheet.style.height = `${Math.ceil(this.options.height(this.width))}px`;
    this.paint();
  }

  paint() {
    const { canvas, width, dragged } = this, top = this.element.scrollTop;
    const height = Math.min(this.element.clientHeight, parseInt(this.sheet.style.height));
    const context = canvas.getContext("2d");
    if (!context || !width) return;
    Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    context.scale(devicePixelRatio, devicePixelRatio);
    context.translate(0, -top);
    const pen = canvasPen(context);
    this.options.draw(pen, width, top, top + height);
    if (dragged) this.options.drawDrag?.(pen, dragged.from, dragged.to);
    canvas.dataset.drawn = "";
  }

  /** Scrolls as little as it takes. @param {number} top @param {number} bottom */
  reveal(top, bottom) {
    const { element } = this;
    element.scrollTop = Math.min(Math.max(element.scrollTop, bottom - element.clientHeight), top);
  }

  svg() {
    const { width } = this, height = Math.ceil(this.options.height(width));
    return drawSvg(width, height, (pen) => {
      pen.rect(0, 0, width, height, colour("surface"));
      this.options.draw(pen, width, 0, height);
    });
  }

  saveButton() {
    const { name } = this.options;
    return button("SVG", () => download(`${name.toLowerCase().replace(/\W+/g, "-")}.svg`, new Blob([this.svg()], { type: "image/svg+xml" })),
      { title: "Save as SVG", "aria-label": `Save ${name} as SVG`, class: "quiet" });
  }

  /** @param {MouseEvent} event @returns {Point} */
  point(event) {
    const { left, top } = this.canvas.getBoundingClientRect();
    return { x: event.clientX - left, y: event.clientY - top + this.element.scrollTop };
  }

  listen() {
    const { canvas, options } = this;
    /** @type {Point | null} */
    let pressed = null;
    const cancel = () => {
      pressed = this.dragged = null;
      this.paint();
    };
    canvas.onpointerdown = (event) => {
      pressed = event.button ? null : this.point(event);
      if (pressed && options.drag) canvas.setPointerCapture(event.pointerId);
    };
    canvas.onpointermove = (event) => {
      const at = this.point(event);
      if (pressed && options.drag && (this.dragged || Math.hypot(at.x - pressed.x, at.y - pressed.y) > MIN_DRAG)) {
        this.dragged = { from: pressed, to: at };
        this.paint();
      }
      showTip(options.tip?.(at), event);
    };
    canvas.onpointerup = () => {
      const { dragged } = this, at = pressed;
      cancel();
      if (dragged) options.drag?.(dragged.from, dragged.to);
      else if (at) options.click?.(at);
    };
    canvas.onpointercancel = cancel;
    canvas.onpointerleave = hideTip;
    canvas.ondblclick = (event) => options.doubleClick?.(this.point(event));
    canvas.onkeydown = (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey || !options.key?.(event)) return;
      event.preventDefault();
      event.stopPropagation();
      hideTip();
    };
    canvas.addEventListener("wheel", (event) => {
      if (!options.zoom || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      options.zoom(this.point(event), Math.exp(Math.max(Math.min(event.deltaY, 40), -40) / 100));
    }, { passive: false });
  }
}
