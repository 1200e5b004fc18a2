// Lays a directed graph out in layers, from the top down.

/**
 * @typedef {{width: number, layer: number, x: number, above: Spot[], below: Spot[]}} Spot x is its middle
 * @typedef {{from: Spot, to: Spot, route: Spot[]}} Link route is from the upper end to the lower
 */

const GAP = 18, BEND_WIDTH = 6, SWEEPS = 12;

/** @param {number} width @returns {Spot} */
export const spot = (width) => ({ width, layer: 0, x: 0, above: [], below: [] });

/** In an order in which as few links as is easily had lead backwards. @param {Spot[]} spots @param {Link[]} links */
function downwardOrder(spots, links) {
  const seen = new Set();
  /** @type {Spot[]} */
  const order = [];
  const visit = (/** @type {Spot} */ at) => {
    if (seen.has(at)) return;
    seen.add(at);
    for (const { from, to } of links) if (from === at) visit(to);
    order.unshift(at);
  };
  [...spots.filter((at) => !links.some(({ to }) => to === at)), ...spots].forEach(visit);
  return order;
}

/** A link that passes a layer gets a narrow spot in it. @param {Spot[]} spots @param {Link[]} links */
function assignLayers(spots, links) {
  const order = downwardOrder(spots, links);
  const ends = links.map(({ from, to }) => order.indexOf(from) < order.indexOf(to) ? [from, to] : [to, from]);
  /** @type {Spot[][]} */
  const layers = [];
  for (const at of order) for (const [upper, lower] of ends) if (upper === at) lower.layer = Math.max(lower.layer, at.layer + 1);
  for (const at of order.toReversed()) (layers[at.layer] ??= []).push(at);
  ends.forEach(([upper, lower], index) => {
    const bends = Array.from({ length: lower.layer - upper.layer - 1 }, (_, i) => ({ ...spot(BEND_WIDTH), layer: upper.layer + i + 1 }));
    const route = links[index].route = [upper, ...bends, lower];
    for (const bend of bends) layers[bend.layer].push(bend);
    for (let i = 1; i < route.length; i++) {
      route[i].above.push(route[i - 1]);
      route[i - 1].below.push(route[i]);
    }
  });
  return layers;
}

/** Each as near to where it wants to be as the others allow: those that collide move as one. @param {Spot[]} layer */
function separate(layer) {
  /** @type {{spots: Spot[], width: number, pull: number}[]} */
  const clumps = [];
  const left = (/** @type {typeof clumps[0]} */ clump) => clump.pull / clump.spots.length;
  for (const at of layer.sort((a, b) => a.x - b.x)) {
    let clump = { spots: [at], width: at.width + GAP, pull: at.x - at.width / 2 };
    for (let last; (last = clumps.at(-1)) && left(last) + last.width > left(clump); clumps.pop()) {
      clump = { spots: [...last.spots, ...clump.spots], width: last.width + clump.width, pull: last.pull + clump.pull - clump.spots.length * last.width };
    }
    clumps.push(clump);
  }
  for (const clump of clumps) {
    let x = left(clump);
    for (const at of clump.spots) {
      at.x = x + at.width / 2;
      x += at.width + GAP;
    }
  }
}

/** Sets each spot's layer and x, and each link's route. @param {Spot[]} spots @param {Link[]} links none to itself */
export function layOut(spots, links) {
  const layers = assignLayers(spots, links), all = layers.flat();
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    for (const layer of sweep % 2 ? layers.toReversed() : layers) {
      for (const at of layer) {
        const pulling = sweep % 2 ? at.below : at.above;
        if (pulling.length) at.x = pulling.reduce((total, { x }) => total + x, 0) / pulling.length;
      }
      separate(layer);
    }
  }
  const left = Math.min(...all.map(({ x, width }) => x - width / 2));
  for (const at of all) at.x -= left;
  return { width: Math.max(...all.map(({ x, width }) => x + width / 2), 0), layers: layers.length };
}
