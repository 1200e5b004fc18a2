// A table that sorts, and whose rows are chosen by mouse or keyboard. With children it is a tree.
import { button, el, fill } from "./dom.js";
import { count } from "./format.js";

/** @typedef {import("./dom.js").Child} Child */

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => number | string} [order] numbers sort from the largest
 * @property {"number" | "bar" | "wide"} [kind] the wide one takes what room is left
 * @property {string} [help]
 */

/**
 * @template Row
 * @typedef {object} TableOptions
 * @property {string} name
 * @property {Column<Row>[]} columns
 * @property {Row[]} rows
 * @property {(row: Row) => void} [onSelect]
 * @property {(row: Row) => void} [onOpen] for Enter or a double click
 * @property {(row: Row) => Row[]} [children]
 * @property {(row: Row) => boolean} [startsOpen]
 */

const PAGE = 300, INDENT = 14, MAX_LEVEL = 30;

/** @template Row */
export class Table {
  /** @param {TableOptions<Row>} options */
  constructor(options) {
    this.options = options;
    this.limit = PAGE;
    /** @type {Column<Row> | null} */
    this.sortedBy = null;
    this.isReversed = false;
    /** @type {Row | null} */
    this.selected = null;
    /** @type {Map<Row, boolean>} */
    this.toggled = new Map();
    /** @type {{row: Row, level: number, parent: Row | null}[]} */
    this.shown = [];
    this.body = el("tbody");
    this.head = el("tr", {}, options.columns.map((column) => el("th", { class: column.kind, title: column.help, scope: "col" },
      column.order ? button(column.title, () => this.sort(column)) : column.title)));
    this.more = el("div", { class: "more" });
    this.table = el("table", {
      role: options.children ? "treegrid" : "grid", "aria-label": options.name, tabindex: 0,
      onkeydown: (/** @type {KeyboardEvent} */ event) => event.target === this.table && this.key(event.key) && event.preventDefault(),
    }, el("thead", {}, this.head), this.body);
    this.element = el("div", { class: "table" }, this.table, this.more);
    this.render();
  }

  /** @param {Column<Row>} column */
  sort(column) {
    this.isReversed = column === this.sortedBy && !this.isReversed;
    this.sortedBy = column;
    this.options.columns.forEach((other, index) => {
      this.head.children[index].ariaSort = other !== column ? null : this.isReversed === (column.kind === "number") ? "ascending" : "descending";
    });
    this.render();
  }

  /** @param {Row[]} rows */
  sorted(rows) {
    const order = this.sortedBy?.order, sign = this.isReversed ? -1 : 1;
    return !order ? rows : rows.toSorted((left, right) => {
      const a = order(left), b = order(right);
      return sign * (typeof a === "number" ? Number(b) - a : a.localeCompare(String(b)));
    });
  }

  /** @param {Row} row */
  isOpen(row) {
    return this.toggled.get(row) ?? this.options.startsOpen?.(row) ?? false;
  }

  /** Returns how many more there are, at least. An only child is not indented, so long chains stay on the page. */
  flatten() {
    /** @type {Table<Row>["shown"]} */
    const waiting = this.sorted(this.options.rows).map((row) => ({ row, level: 0, parent: null })).reverse();
    this.shown = [];
    for (let next; this.shown.length < this.limit && (next = waiting.pop());) {
      this.shown.push(next);
      const children = this.isOpen(next.row) ? this.sorted(this.options.children?.(next.row) ?? []) : [];
      const isAlone = next.parent && this.options.children?.(next.parent).length === 1;
      const level = next.level + (children.length === 1 && isAlone ? 0 : 1);
      for (const row of children.toReversed()) waiting.push({ row, level, parent: next.row });
    }
    return waiting.length;
  }

  render() {
    const left = this.flatten();
    fill(this.body, this.shown.map(({ row, level }) => this.line(row, level)));
    fill(this.more, left > 0 && button(`Show more (${count(left)} left)`, () => {
      this.limit *= 2;
      this.render();
    }));
  }

  /** @param {Row} row @param {number} level */
  line(row, level) {
    const { columns, children, onOpen } = this.options, isParent = !!children?.(row).length;
    const handle = children && el("span", {
      class: "handle", style: { marginLeft: `${INDENT * Math.min(level, MAX_LEVEL)}px` },
      onclick: () => isParent && this.toggle(row, !this.isOpen(row)), ondblclick: (/** @type {Event} */ event) => event.stopPropagation(),
    });
    return el("tr", {
      "aria-selected": String(row === this.selected), "aria-expanded": isParent && String(this.isOpen(row)),
      onclick: () => this.select(row), ondblclick: () => onOpen?.(row),
    }, columns.map((column) => el("td", { class: column.kind }, column.kind === "wide" && handle, column.cell(row))));
  }

  /** @param {Row} row @param {boolean} isOpen */
  toggle(row, isOpen) {
    this.toggled.set(row, isOpen);
    this.render();
  }

  /** Calls nobody back. @param {Row | null} row */
  mark(row) {
    this.selected = row;
    this.shown.forEach((line, index) => {
      this.body.children[index].ariaSelected = String(line.row === row);
      if (line.row === row) this.body.children[index].scrollIntoView({ block: "nearest" });
    });
  }

  /** @param {Row} row */
  select(row) {
    this.mark(row);
    this.options.onSelect?.(row);
  }

  /** @param {string} key */
  key(key) {
    const index = this.shown.findIndex(({ row }) => row === this.selected), line = this.shown[index];
    /** @type {Record<string, number>} */
    const moves = { ArrowDown: index + 1, ArrowUp: index - 1, PageDown: index + 20, PageUp: index - 20, Home: 0, End: Infinity };
    if (key in moves && this.shown.length) this.select(this.shown[Math.max(Math.min(moves[key], this.shown.length - 1), 0)].row);
    else if (!line) return false;
    else if (key === "ArrowRight") this.toggle(line.row, true);
    else if (key === "ArrowLeft" && this.isOpen(line.row) && this.options.children?.(line.row).length) this.toggle(line.row, false);
    else if (key === "ArrowLeft") this.select(line.parent ?? line.row);
    else if (key === "Enter") this.options.onOpen?.(line.row);
    else return false;
    return true;
  }
}
