// Light and dark. The colours are in style.css; plots read them from there.

const THEMES = ["auto", "light", "dark"];
/** @type {Map<string, string>} */
const known = new Map();
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
let chosen = "auto";

/** The value of --NAME in the style sheet, as #rrggbb. @param {string} name */
export function colour(name) {
  let value = known.get(name);
  if (!value) known.set(name, value = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  return value;
}

/** @param {string} from #rrggbb @param {string} to @param {number} share of the second */
export function mix(from, to, share) {
  const [a, b] = [from, to].map((hex) => parseInt(hex.slice(1), 16));
  const channel = (/** @type {number} */ shift) => Math.round((a >> shift & 255) * (1 - share) + (b >> shift & 255) * share) << shift;
  return `#${(1 << 24 | channel(16) | channel(8) | channel(0)).toString(16).slice(1)}`;
}

/** A scale from nothing to most, which changes steadily in lightness. @param {number} share */
export function heat(share) {
  const at = Math.min(Math.max(share, 0), 1) * 3, step = Math.min(Math.floor(at), 2);
  return mix(colour(`heat-${step}`), colour(`heat-${step + 1}`), at - step);
}

function apply() {
  document.documentElement.dataset.theme = chosen === "auto" ? (prefersDark.matches ? "dark" : "light") : chosen;
  known.clear();
  dispatchEvent(new Event("themechange"));
}

export const theme = () => chosen;

export function nextTheme() {
  chosen = THEMES[(THEMES.indexOf(chosen) + 1) % THEMES.length];
  try {
    localStorage.setItem("dwell-theme", chosen);
  } catch {
    // Without storage the choice lasts as long as the page.
  }
  apply();
}

try {
  chosen = THEMES.find((name) => name === localStorage.getItem("dwell-theme")) ?? chosen;
} catch {
  // Likewise.
}
prefersDark.addEventListener("change", apply);
apply();
