// A plot is drawn with a pen, so that the same code fills a canvas and writes an SVG file.

export const FONT_SIZE = 12;
const FAMILY = "system-ui, sans-serif";
const SVG = "http://www.w3.org/2000/svg";

/**
 * @typedef {{align?: "start" | "center" | "end", bold?: boolean, room?: number}} TextStyle room cuts the text short
 * @typedef {{fill?: string, stroke?: string, width?: number, dashed?: boolean, opacity?: number}} PathStyle
 * @typedef {object} Pen
 * @property {(x: number, y: number, width: number, height: number, fill: string, title?: () => string) => void} rect
 * @property {(text: string, x: number, y: number, fill: string, style?: TextStyle) => void} text y is the line's middle
 * @property {(outline: string, style: PathStyle) => void} path in SVG's notation
 */

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
/** @type {Map<string, number>[]} */
const widths = [new Map(), new Map()];

/** @param {boolean} [bold] */
const font = (bold) => `${bold ? "600 " : ""}${FONT_SIZE}px ${FAMILY}`;

/** @param {string} character @param {boolean} bold */
function characterWidth(character, bold) {
  let width = widths[+bold].get(character);
  if (width === undefined) {
    ruler.font = font(bold);
    widths[+bold].set(character, width = ruler.measureText(character).width);
  }
  return width;
}

/** @param {string} text @param {boolean} [bold] */
export function textWidth(text, bold = false) {
  let width = 0;
  for (const character of text) width += characterWidth(character, bold);
  return width;
}

/** @param {string} text @param {TextStyle} style */
function fitted(text, { room = Infinity, bold = false }) {
  const dots = characterWidth("…", bold);
  let width = 0, kept = 0;
  for (const character of text) {
    width += characterWidth(character, bold);
    if (width > room) return kept > 1 ? `${text.slice(0, kept)}…` : "";
    if (width + dots <= room) kept += character.length;
  }
  return text;
}

/** @param {CanvasRenderingContext2D} context @returns {Pen} */
export function canvasPen(context) {
  let isBold = false;
  context.font = font();
  context.textBaseline = "middle";
  context.lineJoin = "round";
  return {
    rect(x, y, width, height, fill) {
      context.fillStyle = fill;
      context.fillRect(x, y, width, height);
    },
    text(text, x, y, fill, style = {}) {
      if (isBold !== !!style.bold) context.font = font(isBold = !isBold);
      context.fillStyle = fill;
      context.textAlign = style.align ?? "start";
      context.fillText(fitted(text, style), x, y + 0.5);
    },
    path(outline, { fill, stroke, width = 1, dashed, opacity = 1 }) {
      const path = new Path2D(outline);
      Object.assign(context, { globalAlpha: opacity, lineWidth: width, fillStyle: fill, strokeStyle: stroke });
      context.setLineDash(dashed ? [4, 3] : []);
      if (fill) context.fill(path);
      if (stroke) context.stroke(path);
      context.globalAlpha = 1;
    },
  };
}

/** XML has no way to hold most control characters. @param {string} text */
const legal = (text) => text.replace(/[\p{Cc}\p{Cs}\uFFFE\uFFFF]/gu, (character) => character === "\n" ? character : "\uFFFD");

/** @param {number} width @param {number} height @param {(pen: Pen) => void} draw @returns {string} */
export function drawSvg(width, height, draw) {
  /** @param {Element | null} parent @param {string} tag @param {Record<string, string | number | undefined>} attributes */
  function add(parent, tag, attributes) {
    const element = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) {
      if (value !== undefined) element.setAttribute(name, String(typeof value === "number" ? +value.toFixed(2) : value));
    }
    parent?.append(element);
    return element;
  }
  const svg = add(null, "svg", { width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FAMILY, "font-size": FONT_SIZE });
  draw({
    rect(x, y, across, down, fill, title) {
      const rect = add(svg, "rect", { x, y, width: Math.max(across, 0), height: Math.max(down, 0), fill });
      if (title) add(rect, "title", {}).textContent = legal(title());
    },
    text(text, x, y, fill, style = {}) {
      const shown = fitted(text, style);
      if (!shown) return;
      add(svg, "text", {
        x, y: y + 0.36 * FONT_SIZE, fill, "pointer-events": "none", "font-weight": style.bold ? 600 : undefined,
        "text-anchor": style.align === "center" ? "middle" : style.align,
      }).textContent = legal(shown);
    },
    path(d, { fill = "none", stroke, width: thickness, dashed, opacity }) {
      add(svg, "path", { d, fill, stroke, opacity, "stroke-width": thickness, "stroke-dasharray": dashed ? "4 3" : undefined });
    },
  });
  return new XMLSerializer().serializeToString(svg);
}

/** @param {number} x @param {number} y @param {number} width @param {number} height */
export const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;
