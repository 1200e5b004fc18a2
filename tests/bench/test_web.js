// How soon large recordings are first drawn, and how soon a zoom is: make bench-web
// pytest: long
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { BUILD, newPage, report, scratch, test, view } = require("../daemon/web/harness.js");

const ROUNDS = 5, FIRST_DRAW_MS = 1000, ZOOM_MS = 100, IDLE_CPU_MS = 20;
const median = (values) => Math.round(values.toSorted((a, b) => a - b)[values.length >> 1]);

function madeUp(kind) {
  const file = path.join(scratch(), `${kind}.dwell`);
  execFileSync(path.join(BUILD, "tests/huge"), [kind, file]);
  return file;
}

// Of the server and all the browser's processes. On a busy machine it says more than the clock does.
function cpuMs(pid = process.pid) {
  try {
    const [user, system] = fs.readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").slice(11, 13);
    const children = fs.readdirSync(`/proc/${pid}/task`).flatMap((tid) => fs.readFileSync(`/proc/${pid}/task/${tid}/children`, "utf8").match(/\d+/g) ?? []);
    return children.reduce((total, child) => total + cpuMs(child), pid === process.pid ? 0 : 10 * user + 10 * system);
  } catch (error) {
    if (error.code === "ENOENT" || error.code === "ESRCH") return 0;
    throw error;
  }
}

// In the page. A drawing is on the screen once the frame that holds it has been rendered.
function watchDrawings() {
  window.nextDrawing = () => new Promise((resolve) => {
    const observer = new MutationObserver(() => {
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
    });
    observer.observe(document, { subtree: true, attributeFilter: ["data-drawn"] });
  });
  window.firstDrawing = window.nextDrawing();
}

async function measured(work) {
  const before = cpuMs(), ms = await work();
  return { ms, cpu: cpuMs() - before };
}

// From the input's own timestamp, so that a wait for a busy page counts.
const zoom = (page, key) => measured(async () => {
  await page.evaluate(() => {
    window.zoomed = new Promise((resolve) => addEventListener("keydown", (event) =>
      window.nextDrawing().then((end) => resolve(end - event.timeStamp)), { capture: true, once: true }));
  });
  await page.keyboard.press(key);
  return page.evaluate(() => window.zoomed);
});

// A fresh page with nothing cached. The keys in `select` are pressed first, and those in `zooms` timed.
async function round(url, select, zooms) {
  const page = await newPage(url);
  await page.addInitScript(watchDrawings);
  // The browser is busy for a while with the window that it has just opened.
  for (let before = -Infinity; cpuMs() - before > IDLE_CPU_MS; await page.waitForTimeout(300)) before = cpuMs();
  const first = await measured(async () => {
    await page.goto(url, { waitUntil: "commit" });
    return page.evaluate(() => window.firstDrawing);
  });
  await page.locator("canvas").focus();
  for (const key of select) await page.keyboard.press(key);
  await page.evaluate(() => new Promise((resolve) => requestIdleCallback(resolve, { timeout: 5000 })));
  const steps = [];
  for (const key of zooms) steps.push(await zoom(page, key));
  await page.close();
  return { first, steps };
}

async function measure(url, select, zooms) {
  const rounds = [];
  while (rounds.length < ROUNDS) rounds.push(await round(url, select, zooms));
  const results = [["first drawn", rounds.map(({ first }) => first), FIRST_DRAW_MS], ["zoom", rounds.flatMap(({ steps }) => steps), ZOOM_MS]]
    .map(([name, all, limit]) => ({ name, limit, times: all.map(({ ms }) => ms), cpu: median(all.map(({ cpu }) => cpu)) }));
  for (const { name, times, cpu } of results) {
    console.log(`# ${name}: median ${median(times)} ms of ${times.length}, from ${Math.round(Math.min(...times))} to ${Math.round(Math.max(...times))}; ${cpu} ms of CPU`);
  }
  console.log(`# load ${os.loadavg()[0].toFixed(1)} on ${os.availableParallelism()} of ${os.cpus()[0].model}`);
  for (const { name, times, limit } of results) assert(median(times) <= limit, `${name} takes over ${limit} ms`);
}

test("a profile of 100,000 nodes", async () => {
  const file = madeUp("profile"), { nodes, omitted } = report("tree", file, "--limit", 1);
  assert(nodes.length + omitted >= 100_000);
  await measure(`${await view(file)}#view=profile`, Array(12).fill("ArrowDown"), ["Enter", "Backspace", "Backspace", "Escape"]);
});

test("a timeline of 2,000 threads, with 200,000 samples", async () => {
  const file = madeUp("threads");
  assert.equal(report("threads", file).threads.length, 2000);
  await measure(`${await view(file)}#view=threads`, [], ["+", "+", "-", "Escape"]);
});
