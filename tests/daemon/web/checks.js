// What a page shows, against a report of the command line's.
const assert = require("node:assert/strict");
const { formatted, savedSvg, settled } = require("./harness.js");

// The names with markup in tests/workloads/kiosk.c.
const FUNCTION = "<img src=x onerror=alert(1)>&amp;</script><!--", THREAD = '<b>clerk</b>&"';

const durations = (page, values) => formatted(page, "duration", values);
const plot = (page, name) => page.getByRole("img", { name, exact: true });

// "NAME: COST (SHARE)" for each node, as a flame graph's frames are titled.
async function captions(page, { nodes, total }) {
  const costs = await durations(page, nodes.map((node) => node.cost));
  const shares = await formatted(page, "percent", nodes.map((node) => node.cost / total));
  return nodes.map((node, i) => ({ ...node, caption: `${node.function ?? node.process}: ${costs[i]} (${shares[i]})` }));
}

const frames = (svg) => svg.rects.filter(({ title }) => /\(.*%\)$/.test(title));
const frameOf = (svg, name) => frames(svg).filter(({ title }) => title.startsWith(`${name}: `)).sort((a, b) => b.width - a.width)[0];
const middle = ({ x, y, width, height }) => ({ position: { x: x + width / 2, y: y + height / 2 } });

// Every frame that is drawn is one of the report's, at its depth and width, and none that is wide is missing.
async function checkFlame(page, tree) {
  const [root, ...drawn] = frames(await savedSvg(page, "Flame graph")), nodes = await captions(page, tree);
  const fits = (node, frame) => node.caption === frame.title && node.depth + 1 === Math.round(frame.y / (root.height + 1)) &&
    Math.abs(frame.width + 1 - (root.width + 1) * node.cost / tree.total) < 0.5;
  assert(drawn.length > 5);
  assert.deepEqual(drawn.filter((frame) => !nodes.some((node) => fits(node, frame))), []);
  assert.deepEqual(nodes.filter((node) => node.cost > tree.total / 200 && !drawn.some((frame) => fits(node, frame))), []);
}

async function checkRanking(page, ranking) {
  const shown = await page.getByRole("region", { name: "Where to look" }).locator(".finding").evaluateAll((all) => all.map((finding) =>
    [".share", ".what .name", ".process", ".culprit span"].map((part) => finding.querySelector(part).textContent)));
  const shares = await formatted(page, "percent", ranking.paths.map(({ cost }) => cost / ranking.total));
  assert.deepEqual(shown, ranking.paths.map((each, i) => [shares[i], each.frames[each.culprit].function, each.process, each.frames[each.culprit].function]));
}

async function checkTotal(page, answer) {
  assert.equal(await page.locator(".totals strong").textContent(), (await durations(page, [answer.total]))[0]);
}

// Each thread has its name, its id and its running time. Returns the plot.
async function checkTimeline(page, threads) {
  const svg = await savedSvg(page, "Timeline of threads");
  const running = await durations(page, threads.map((thread) => thread.cpu_ns));
  threads.forEach(({ thread, tid }, i) => assert.deepEqual(svg.texts.slice(svg.texts.indexOf(String(tid)) - 1).slice(0, 3), [thread, String(tid), running[i]]));
  return svg;
}

async function drag(page, name, from, to) {
  const { x, y } = await plot(page, name).boundingBox();
  await page.mouse.move(x + from.x, y + from.y);
  await page.mouse.down();
  await page.mouse.move(x + to.x, y + to.y, { steps: 2 });
  await page.mouse.up();
  await settled(page);
}

module.exports = { FUNCTION, THREAD, captions, checkFlame, checkRanking, checkTimeline, checkTotal, drag, durations, frameOf, frames, middle, plot };
