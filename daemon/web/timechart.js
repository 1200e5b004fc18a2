// Cost over time, in a lane for all and one for each of the costliest values of a label.
import { isExported } from "./api.js";
import { AXIS_HEIGHT, TimeScale } from "./axis.js";
import { STATES } from "./bundle.js";
import { el } from "./dom.js";
import { amount, clock, counted, duration, percent } from "./format.js";
import { stateLines, sum } from "./parts.js";
import { Plot } from "./plot.js";
import { go, narrowed } from "./state.js";
import { colour } from "./theme.js";

/** @typedef {import("./bundle.js").Bundle} Bundle */
/** @typedef {{name: string, value: string | null, total: number, layers: Float64Array[], peak: number}} Lane value filters to it */

const MAX_LANES = 7, MAX_BINS = 300, LABEL_WIDTH = 170, FIRST_HEIGHT = 92, LANE_HEIGHT = 44;
const LAYERS = [...STATES, "other"];

/** @param {Bundle} bundle @param {string} label @param {number} bins */
function gather(bundle, label, bins) {
  const { thread, kind, weight } = bundle.timeline, values = bundle.report.threads[label];
  /** @type {Map<number, number>} */
  const totals = new Map();
  kind.forEach((which, row) => bundle.counts[which] && totals.set(values[thread[row]], (totals.get(values[thread[row]]) ?? 0) + weight[row]));
  const order = [...totals].sort((a, b) => b[1] - a[1]), named = order.slice(0, order.length > MAX_LANES ? MAX_LANES - 1 : MAX_LANES);
  /** @type {(name: string, value: string | null, total: number) => Lane} */
  const lane = (name, value, total) => ({ name, value, total, layers: LAYERS.map(() => new Float64Array(bins)), peak: 0 });
  const all = lane("All", null, sum([...totals.values()]));
  const own = new Map(named.map(([value, total]) => [value, lane(bundle.strings[value] || "(none)", bundle.strings[value], total)]));
  const rest = lane(counted(order.length - named.length, "other"), null, all.total - sum(named.map(([, total]) => total)));

  kind.forEach((which, row) => {
    if (!bundle.counts[which]) return;
    for (const { layers } of [all, own.get(values[thread[row]]) ?? rest]) {
      bundle.spread(layers.at(bundle.stateOf[which]) ?? layers[0], row, 0, bundle.length / bins);
    }
  });
  const lanes = [...(own.size > 1 ? [all] : []), ...own.values(), ...(rest.total ? [rest] : [])];
  for (const each of lanes) each.peak = Math.max(...each.layers[0].map((_, bin) => sum(each.layers.map((layer) => layer[bin]))));
  return lanes;
}

/** @param {number} index */
const laneTop = (index) => AXIS_HEIGHT + (index && FIRST_HEIGHT + (index - 1) * LANE_HEIGHT);

/** @param {import("./pen.js").Pen} pen @param {Lane} lane @param {TimeScale} scale @param {number} bottom @param {number} perUnit */
function drawLayers(pen, { layers }, scale, bottom, perUnit) {
  const step = (scale.right - scale.left) / layers[0].length, heights = new Float64Array(layers[0].length);
  const outlines = layers.map((layer) => {
    const steps = [...layer].map((value, bin) => `V${(bottom - (heights[bin] += value * perUnit)).toFixed(1)}H${(scale.left + (bin + 1) * step).toFixed(1)}`);
    return layer.some(Boolean) && `M${scale.left} ${bottom}${steps.join("")}V${bottom}z`;
  });
  for (let layer = layers.length; layer--;) if (outlines[layer]) pen.path(String(outlines[layer]), { fill: colour(LAYERS[layer]) });
}

/** @param {import("./pen.js").Pen} pen @param {TimeScale} scale @param {import("./types.js").Incident} incident @param {number} bottom */
function drawIncident(pen, scale, { start, end, kind }, bottom) {
  const { bundle } = scale, [left, right] = [bundle.offset(start), end ? bundle.offset(end) : bundle.length].map((time) => scale.x(time));
  if (right <= left) return;
  pen.rect(left, AXIS_HEIGHT, Math.max(right - left, 2), bottom - AXIS_HEIGHT, colour("warning-back"), () => `Incident: ${kind}`);
  pen.rect(left, AXIS_HEIGHT, Math.max(right - left, 2), 3, colour("warning"));
}

/** @param {Bundle} bundle @param {string} label @param {import("./types.js").Incident[]} incidents */
export function timeChart(bundle, label, incidents) {
  const grain = Math.max(bundle.report.timeline_slot_ns ?? 0, bundle.report.window.resolution ?? 0, 1);
  const bins = Math.max(Math.min(Math.floor(bundle.length / grain), MAX_BINS), 1), step = bundle.length / bins;
  const lanes = gather(bundle, label, bins), height = laneTop(lanes.length);
  // The lanes below the first share one scale, so that they can be compared.
  const peakOf = (/** @type {number} */ index) => index ? Math.max(...lanes.slice(1).map(({ peak }) => peak)) : lanes[0].peak;
  const rate = (/** @type {number} */ value) => bundle.unit === "nanoseconds" && bundle.stateOf.some((state, kind) => state >= 0 && bundle.counts[kind]) ?
    `${(value / step).toFixed(1)} threads` : `${amount(value * 1e9 / step, bundle.unit)}/s`;
  const scale = () => new TimeScale(bundle, 0, bundle.length, LABEL_WIDTH, plot.width);
  const laneAt = (/** @type {number} */ y) => lanes.find((_, index) => y >= laneTop(index) && y < laneTop(index + 1));

  /** @type {Plot} */
  const plot = new Plot({
    name: "Cost over time",
    height: () => height,
    draw(pen, width) {
      for (const incident of incidents) drawIncident(pen, scale(), incident, height);
      scale().drawGrid(pen, AXIS_HEIGHT, height);
      scale().drawLabels(pen, 0);
      lanes.forEach((lane, index) => {
        const top = laneTop(index), bottom = laneTop(index + 1) - 1;
        drawLayers(pen, lane, scale(), bottom, (bottom - top - 6) / peakOf(index));
        pen.rect(0, bottom, width, 1, colour("line"));
        pen.text(lane.name, 0, top + 14, colour("text"), { bold: true, room: LABEL_WIDTH - 12 });
        pen.text(`${amount(lane.total, bundle.unit)} · ${percent(lane.total / lanes[0].total)}`, 0, top + 30, colour("muted"));
        if (!index) pen.text(`peak ${rate(lane.peak)}`, 0, top + 46, colour("muted"));
      });
    },
    tip({ x, y }) {
      const lane = laneAt(y), bin = Math.min(Math.floor(scale().time(x) / step), bins - 1);
      if (!lane) return null;
      if (x < LABEL_WIDTH) return lane.value !== null && !isExported && `Click to show only ${lane.name}`;
      const values = lane.layers.map((layer) => layer[bin]);
      return [el("strong", {}, `${lane.name}: ${rate(sum(values))}`),
        el("div", { class: "place" }, `${duration(step)} from ${clock(bundle.at(bin * step))}`), ...stateLines(values.slice(0, 3))];
    },
    ...(!isExported && {
      click({ x, y }) {
        const value = laneAt(y)?.value ?? null;
        if (x < LABEL_WIDTH && value !== null) go({ select: narrowed(label, value) });
      },
      drag(a, b) {
        const [from, to] = scale().between(a, b);
        if (to > from) go(bundle.range(from, to));
      },
      drawDrag: (pen, a, b) => scale().drawBrush(pen, a, b, 0, height),
    }),
  });
  return plot;
}
