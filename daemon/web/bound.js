// Controls whose value is a parameter of the URL. They follow it, as when Back is pressed.
import { checkbox, choice, el, menu } from "./dom.js";
import { adjust, get, go, watch } from "./state.js";

/** @typedef {import("./dom.js").Option} Option */
/** @typedef {import("./types.js").Parameters} Parameters */

/** @type {WeakMap<Element, () => void>} */
const updates = new WeakMap();

/** @template {HTMLElement} T @param {T} control @param {() => void} update */
function bind(control, update) {
  updates.set(control, update);
  control.dataset.bound = "";
  update();
  return control;
}

watch(null, null, () => {
  for (const control of document.querySelectorAll("[data-bound]")) updates.get(control)?.();
});

/** @param {string} label @param {Option[]} options @param {string} name @param {Parameters} [more] changed with it */
export function boundChoice(label, options, name, more = {}) {
  const buttons = choice(label, options, "", (value) => go({ [name]: value, ...more }));
  return bind(buttons, () => options.forEach(([value], index) => buttons.children[index].setAttribute("aria-pressed", String(value === get(name)))));
}

/** @param {string} label @param {Option[]} options @param {string} name @param {() => string} [read] if it has a default */
export function boundMenu(label, options, name, read = () => get(name)) {
  const field = menu(label, options, "", (value) => go({ [name]: value }));
  return bind(field, () => { /** @type {HTMLSelectElement} */ (field.lastChild).value = read(); });
}

/** @param {string} label @param {string} name @param {{title?: string, off?: string}} [options] off is its value while it is not ticked, if it starts ticked */
export function boundCheckbox(label, name, { title, off } = {}) {
  const field = checkbox(label, false, (isOn) => go({ [name]: isOn === !off ? off ?? "1" : null }), title);
  return bind(field, () => { /** @type {HTMLInputElement} */ (field.firstChild).checked = !!get(name) === !off; });
}

/** @param {string} name @param {string} event that applies it @param {Record<string, unknown>} attributes @param {string} [usual] */
export function boundInput(name, event, attributes, usual = "") {
  const input = el("input", { ...attributes, [`on${event}`]: () => adjust({ [name]: input.value }) });
  return bind(input, () => {
    if (input.value !== (get(name) || usual)) input.value = get(name) || usual;
  });
}

let isPressing = false;
addEventListener("pointerdown", () => { isPressing = true; }, true);
for (const name of ["pointerup", "pointercancel"]) addEventListener(name, () => { isPressing = false; }, true);

/**
 * A field changes when a press elsewhere takes the keyboard from it. Drawing the page anew at once
 * would remove what is being clicked.
 * @param {() => void} action
 */
export function afterClick(action) {
  if (isPressing) addEventListener("pointerup", () => setTimeout(action), { once: true, capture: true });
  else action();
}
