// The views, in the order of their tabs.
import { compare } from "./compare.js";
import { overview } from "./overview.js";
import { profile } from "./profile.js";
import { syscalls } from "./syscalls.js";
import { threads } from "./threads.js";

/** @typedef {import("./types.js").Parameters} Parameters */

/**
 * What a view is given. It is rendered anew when the selection changes, and watches its own
 * parameters itself, with `watch(names, context.signal, ...)` from state.js.
 * @typedef {object} Context
 * @property {import("./bundle.js").Bundle} bundle the samples of the selection
 * @property {Parameters} selection with a daemon's window fixed at the bundle's
 * @property {(route: string, more?: Parameters) => Promise<any>} ask a report on that selection; null removes a parameter
 * @property {(more: Parameters) => Promise<import("./bundle.js").Bundle>} load the samples of another
 * @property {import("./types.js").Source[]} sources the files of `dwell view`
 * @property {boolean} isLive whether a daemon is capturing
 * @property {boolean} isDaemon
 * @property {Promise<import("./types.js").Span | null> | null} baselineWindow set by a view that compares, for links
 * @property {AbortSignal} signal aborts when the view goes away
 */

/**
 * @typedef {object} View
 * @property {string} name in the URL
 * @property {string} title
 * @property {(context: Context) => HTMLElement | Promise<HTMLElement>} render
 * @property {string[]} [parameters] of its own, at a change of which it is rendered anew
 * @property {(bundle: import("./bundle.js").Bundle) => string | null} [lacks] why it cannot show that
 * @property {boolean} [needsServer] an exported page leaves it out
 */

/** @type {View[]} */
export const views = [
  overview,
  profile,
  threads,
  syscalls,
  compare,
];
