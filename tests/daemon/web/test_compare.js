// The Compare view, on two real runs of one program and on `perf script` text with counters.
// pytest: slow
// pytest: reads spread.dwell crowded.dwell
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { frames } = require("./checks.js");
const { OUT, beginRouting, cells, dwell, formatted, open, parameters, press, report, savedSvg, scratch, settled, test, view } = require("./harness.js");

const RUNS = ["spread", "crowded"].map((name) => path.join(OUT, `${name}.dwell`));
const MARKUP = "<img src=x onerror=alert(1)>";

const sum = (values) => values.reduce((a, b) => a + b, 0);
const placed = (...words) => report("cpus", ...words).cpus.filter(({ cpu }) => cpu !== null);
const compare = async (files, more) => open(await view(...files), { view: "compare", normalize: "none", ...more });
const headline = (page) => page.getByRole("group", { name: "Change" }).textContent();
const cpuCells = async (page, name) => (await savedSvg(page, name)).rects.filter(({ title }) => title);

async function tick(page, list, name) {
  await page.locator(`summary[aria-label="${list}"]`).click();
  await page.getByRole("checkbox", { name, exact: true }).check();
  await page.keyboard.press("Escape");
  await settled(page);
}

// For a second, a thread on each of two CPUs runs 1,000 cycles in every sample.
function withCounters(name, instructions) {
  const file = path.join(scratch(), name), lines = [];
  for (let i = 0; i < 100; i++) {
    instructions.forEach((count, cpu) => {
      for (const [event, period] of [["cycles", 1000], ["instructions", count]]) {
        lines.push(`solver ${41 + cpu} [00${cpu}] ${(50 + i / 100).toFixed(6)}: ${period} ${event}:u: `,
          `\t401200 ${cpu ? MARKUP : "multiply"}+0x10 (/srv/solver)`, "\t401100 main+0x20 (/srv/solver)", "");
      }
    });
  }
  fs.writeFileSync(file, `${lines.join("\n")}\n`);
  return file;
}

test("compare: the headline, the table and the flame graph agree with dwell diff", async () => {
  const page = await open(await view(...RUNS), { view: "compare" });
  assert.deepEqual(await parameters(page), { view: "compare", after: "crowded.dwell", baseline: "spread.dwell" });
  await page.getByLabel("Compare", { exact: true }).selectOption("none");
  await settled(page);
  const diff = report("diff", ...RUNS, "--normalize", "none");
  const [, before, after] = /(\S+ \S+) +(\S+ \S+) +\S+ \S+ +\(all\)/.exec(dwell("diff", ...RUNS, "--normalize", "none"));
  assert((await headline(page)).includes(`${before} before, ${after} after`), await headline(page));

  assert.deepEqual(await page.getByRole("region", { name: "Why" }).locator(".what .name").allTextContents(),
    [...diff.worse.slice(0, 3), ...diff.better.slice(0, 3)].map((change) => change.frames[change.culprit].function));
  const rows = await cells(page, "Changes by function"), shown = diff.functions.slice(0, rows.length);
  assert(rows.length > 3);
  assert.deepEqual(rows.map((row) => row[0]), await formatted(page, "duration", shown.map(({ own }) => own.baseline)));
  assert.deepEqual(rows.map((row) => row[1]), await formatted(page, "duration", shown.map(({ own }) => own.cost)));

  const { total } = diff.functions.find((row) => row.function === "work");
  for (const [widths, cost] of [["Widths before", total.baseline], ["Widths after", total.cost]]) {
    await press(page, widths);
    const [text] = await formatted(page, "duration", [cost]);
    assert((await savedSvg(page, "Differential flame graph")).rects.some(({ title }) => title.startsWith(`work: ${text} `)));
  }
  await press(page, "Swap");
  assert((await headline(page)).includes(`${after} before, ${before} after`));
});

test("compare: the grids and the parallel coordinates agree with dwell cpus", async () => {
  const page = await compare(RUNS, { source: "crowded.dwell", baseline: "spread.dwell", part: "cpus", metric: "cpu" });
  const costs = RUNS.flatMap((file) => placed(file, "--metric", "cpu").map(({ cost }) => cost)), texts = await formatted(page, "duration", costs);
  const grid = await savedSvg(page, "CPU grids");
  assert.deepEqual(grid.rects.map(({ title }) => title).filter(Boolean),
    texts.map((text, i) => `${i < 2 ? "Before: spread" : "After: crowded"}.dwell, CPU ${i % 2}: ${text}`));
  for (const text of ["Socket 0", "core 1", `${texts[costs.indexOf(Math.max(...costs))]}, for both runs`]) assert(grid.texts.includes(text), text);
  const rows = await cells(page, "Cost by CPU");
  assert.deepEqual(rows.map((row) => row.slice(0, 3)), [["0", texts[0], texts[2]], ["1", texts[1], texts[3]]]);
  const lines = await savedSvg(page, "Parallel coordinates");
  for (const row of rows) assert(lines.texts.includes(`CPU ${row[0]}: ${row[3]}`));
});

test("compare: the slider and the filters agree with dwell cpus", async () => {
  const page = await compare(RUNS, { source: "crowded.dwell", baseline: "spread.dwell", part: "time" });
  await tick(page, "Functions", "blur");
  await tick(page, "Threads", "worker #2");
  await page.getByRole("slider").press("ArrowRight");
  await settled(page);
  const slot = /in each (.*)/.exec(await page.getByRole("heading", { name: "in each" }).textContent())[1].replace(" ", "");
  const costs = RUNS.flatMap((file) => {
    const tid = Math.max(...report("threads", file).threads.map((thread) => thread.tid));
    return placed(file, "--through", "blur", "--tid", tid, "--slot", slot).map(({ series }) => series.wall ?? []);
  });
  assert.equal((await parameters(page)).at, "1");
  const busiest = costs[3].indexOf(Math.max(...costs[3].slice(0, costs[1].length)));
  await page.getByRole("slider").fill(String(busiest));
  assert(costs[3][busiest] > 0);
  assert.deepEqual((await cpuCells(page, "CPU grids at one time")).map(({ title }) => title.split(": ").at(-1)),
    await formatted(page, "duration", costs.map((series) => series[busiest] ?? 0)));
});

test("compare: without a PMU, IPC is unavailable and other ratios are there", async () => {
  const page = await compare(RUNS, { source: "crowded.dwell", baseline: "spread.dwell", part: "ratios" });
  assert.match(await page.locator(".tile", { hasText: "Instructions per cycle" }).textContent(), /^[^0]*unavailable[^0]*PMU[^0]*$/);
  const shown = await page.locator(".tile", { hasText: "Page faults per CPU second" }).locator("strong").textContent();
  RUNS.forEach((file, side) => {
    const [faults, ns] = ["page-faults", "cpu"].map((metric) => report("top", file, "--metric", metric).total);
    assert(Math.abs(shown.split(" → ")[side].replaceAll(",", "") - faults / ns * 1e9) <= 0.5, shown);
  });
  assert.match(await page.getByRole("region", { name: "What the metrics mean" }).textContent(), /page-faults.*sampled every 101/);
});

test("compare: IPC from perf script, as a chart, a grid and parallel coordinates", async () => {
  const files = [withCounters("fast.txt", [2000, 3000]), withCounters("slow.txt", [2000, 500])];
  const page = await compare(files, { source: "slow.txt", baseline: "fast.txt", part: "ratios" });
  const tile = page.locator(".tile", { hasText: "Instructions per cycle" });
  const [cycles, instructions] = ["cycles", "instructions"].map((event) =>
    sum(placed(files[1]).map(({ totals }) => Object.entries(totals).find(([name]) => name.startsWith(event))[1])));
  assert.equal(instructions / cycles, 1.25);
  assert.match(await tile.textContent(), /2\.50 → 1\.25−50\.0%/);
  assert((await savedSvg(page, "Instructions per cycle")).texts.includes("2.50"));

  await press(page, "Grid");
  const grid = await cpuCells(page, "Instructions per cycle");
  assert.deepEqual(grid.map(({ title }) => title.split(": ").at(-1)), ["2.00", "3.00", "2.00", "0.500"]);
  assert.equal(grid[0].fill, grid[2].fill, "one value has one colour in both runs");
  assert.notEqual(grid[1].fill, grid[3].fill);
  await press(page, "Parallel coordinates");
  assert((await savedSvg(page, "Instructions per cycle")).texts.includes("CPU 1: −2.50"));

  await tick(page, "Functions", MARKUP);
  assert.match(await tile.textContent(), /3\.00 → 0\.500/);
  assert.deepEqual((await cells(page, "Ratio by CPU"))[0], ["0", "–", "–", "–"]);
  assert.equal(await page.locator("img").count(), 0);
});

test("compare: the other views keep their recording, no file is compared with itself, and a bare name filters", async () => {
  const page = await compare(RUNS, { source: "spread.dwell", baseline: "spread.dwell" });
  assert.equal((await parameters(page)).baseline, "crowded.dwell");
  await page.getByLabel("Baseline filter").fill("nobody");
  await page.keyboard.press("Enter");
  await settled(page);
  assert.equal((await parameters(page))["baseline-select"], '{comm="nobody"}');
  assert.equal(await page.getByRole("alert").count(), 0);
  const fresh = await open(await view(...RUNS), { view: "compare" });
  await press(fresh, "Overview", "link");
  assert.equal(await fresh.getByLabel("Recording").inputValue(), "spread.dwell");
});

test("compare: two windows of one recording, and a baseline that is refused", async () => {
  const page = await open(await view(RUNS[1]), { view: "compare" });
  await press(page, "Compare its two halves");
  const windows = Object.entries(await parameters(page)).filter(([name]) => name !== "view").flatMap(([name, value]) => [`--${name}`, value]);
  const { change } = report("diff", RUNS[1], ...windows), [before, after] = await formatted(page, "duration", [change.baseline, change.cost]);
  assert((await headline(page)).includes(`${before} before, ${after} after`));

  await page.getByLabel("Baseline filter").fill("{colour=\"red\"}");
  await page.keyboard.press("Enter");
  await settled(page);
  assert.match(await page.getByRole("alert").textContent(), /baseline-select.*colour/);
});

// One process that sleeps in each function for so many seconds. A wait's length is exact, so it has no noise.
function sleeps(name, seconds) {
  const file = path.join(scratch(), name), lines = [];
  let now = 50;
  for (const [func, length] of Object.entries(seconds)) {
    lines.push(`job 41 [000] ${now.toFixed(6)}: 1 sched:sched_switch: prev_comm=job prev_pid=41 prev_prio=120 prev_state=S ==> next_comm=swapper/0 next_pid=0 next_prio=120`,
      `\t401200 ${func}+0x10 (/srv/job)`, "\t401100 main+0x20 (/srv/job)", "",
      `job 41 [000] ${(now + 1e-6).toFixed(6)}: PERF_RECORD_SWITCH OUT`, `job 41 [000] ${(now += length).toFixed(6)}: PERF_RECORD_SWITCH IN`);
    now += 1e-6;
  }
  fs.writeFileSync(file, `${lines.join("\n")}\n`);
  return file;
}

test("compare: a change that is beyond noise but small is not called noise", async () => {
  const files = [sleeps("old.txt", { fetch: 100, store: 100 }), sleeps("new.txt", { fetch: 100, store: 114 })];
  const page = await compare(files, { source: "new.txt", baseline: "old.txt" });
  assert.match(await headline(page), /^\+7\.0%.*Beyond .*under .*10%.* They lasted 3m20s and 3m34s\./);
});

test("compare: the flame graph colours just what the server calls significant", async () => {
  const url = await view(...RUNS), page = await compare(RUNS, { source: "crowded.dwell", baseline: "spread.dwell" });
  const coloured = async () => {
    const [all, ...others] = frames(await savedSvg(page, "Differential flame graph"));
    return others.filter(({ fill }) => fill !== all.fill).map(({ title }) => title.split(": ")[0]);
  };
  await beginRouting(page);
  for (const name of ["work", "blur"]) {
    await page.route(`${url}/api/v1/diff?*`, async (route) => {
      const json = await (await route.fetch()).json();
      json.contexts.reason = json.contexts.name.map((each) => each === name ? null : "noise");
      await route.fulfill({ json });
    }, { times: 1 });
    await page.reload();
    await settled(page);
    assert.deepEqual([...new Set(await coloured())], [name]);
  }
});
