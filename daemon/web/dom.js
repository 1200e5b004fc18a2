// Building the page. Text only ever becomes a text node, so a name cannot become markup.

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} [attributes] `onclick` and its like are listeners, `style` is an
 *   object, and false or null leaves the attribute out
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    } else if (name === "style") {
      Object.assign(element.style, value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's contents.
 * @template {HTMLElement} T
 * @param {T} element
 * @param {...(Child | Child[])} children
 */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

/** @param {string} label @param {() => void} action @param {Record<string, unknown>} [attributes] */
export function button(label, action, attributes = {}) {
  return el("button", { type: "button", onclick: () => action(), ...attributes }, label);
}

/** @typedef {[value: string, label: string]} Option */

/**
 * A drop-down list with its label.
 * @param {string} label @param {Option[]} options @param {string} value
 * @param {(value: string) => void} choose
 */
export function menu(label, options, value, choose) {
  const list = el("select", { "aria-label": label, onchange: () => choose(list.value) },
    options.map(([key, text]) => el("option", { value: key, selected: key === value }, text)));
  return el("label", { class: "field" }, el("span", {}, label), list);
}

/** @param {string} label @param {boolean} isOn @param {(isOn: boolean) => void} choose @param {string} [title] */
export function checkbox(label, isOn, choose, title) {
  const box = el("input", { "type": "checkbox", "aria-label": label, "checked": isOn, "onchange": () => choose(box.checked) });
  return el("label", { class: "field", title }, box, label);
}

/**
 * Buttons of which one is pressed.
 * @param {string} label @param {Option[]} options @param {string} value
 * @param {(value: string) => void} choose
 */
export function choice(label, options, value, choose) {
  /** @type {HTMLButtonElement[]} */
  const buttons = options.map(([key, text], index) => button(text, () => {
    buttons.forEach((other, i) => other.setAttribute("aria-pressed", String(i === index)));
    choose(key);
  }, { "aria-pressed": String(key === value) }));
  return el("div", { class: "choice", role: "group", "aria-label": label }, buttons);
}

/**
 * A titled part of a view.
 * @param {string} title @param {Child[]} tools @param {...(Child | Child[])} body
 */
export function card(title, tools, ...body) {
  return el("section", { class: "card", "aria-label": title },
    el("header", {}, el("h2", {}, title), el("div", { class: "tools" }, tools)), ...body);
}

/** Says that there is nothing to show, and what to do. @param {string} title @param {...Child} advice */
export function empty(title, ...advice) {
  return el("div", { class: "empty" }, el("strong", {}, title), advice.map((line) => line && el("p", {}, line)));
}

/** @param {unknown} error @param {...Child} remedies */
export function failure(error, ...remedies) {
  return el("div", { class: "empty failure", role: "alert" }, el("strong", {}, "That did not work"),
    el("p", {}, error instanceof Error ? error.message : String(error)), el("div", { class: "tools" }, remedies));
}

/** Stands in for content until it comes, or fails. @param {Promise<Child | Child[]>} content */
export function later(content) {
  const place = el("div", { "aria-busy": "true" }, el("div", { class: "loading" }, "Loading…"));
  content.then((ready) => fill(place, ready), (error) => fill(place, failure(error)))
    .finally(() => place.removeAttribute("aria-busy"));
  return place;
}

/** Names and values; a row without a value is left out. @param {[string, Child | Child[]][]} rows */
export function facts(rows) {
  return el("dl", { class: "facts" },
    rows.flatMap(([name, value]) => value ? [el("dt", {}, name), el("dd", {}, value)] : []));
}

/** The clipboard exists only on loopback and over TLS. @param {string} label @param {() => string | Promise<string>} text */
export function copyButton(label, text) {
  const copy = button(label, async () => {
    const copied = await text();
    try {
      await navigator.clipboard.writeText(copied);
      copy.textContent = "Copied";
      setTimeout(() => { copy.textContent = label; }, 1500);
    } catch {
      prompt("Copy this:", copied);
    }
  });
  return copy;
}

/** @param {string} name @param {Blob} contents */
export function download(name, contents) {
  const href = URL.createObjectURL(contents);
  el("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
