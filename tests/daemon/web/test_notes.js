// No view drops a report's notes, or takes a lack of data for good news.
// pytest: slow
// pytest: reads kiosk.dwell deadlock.dwell
const assert = require("node:assert/strict");
const path = require("node:path");
const { OUT, newPage, open, press, report, settled, test, view } = require("./harness.js");

const KIOSK = path.join(OUT, "kiosk.dwell"), DEADLOCK = path.join(OUT, "deadlock.dwell");

test("every view and panel shows the notes of the reports that it asked for", async () => {
  const url = await view(KIOSK, DEADLOCK), page = await newPage(url), routes = new Set();
  let added = [], count = 0;
  // A tree gives only the runs beside the samples, and has their notes.
  await page.route(/api\/v1\/(?!status|sources|tree)/, async (route) => {
    const json = await (await route.fetch()).json(), name = /v1\/(\w+)/.exec(route.request().url())[1];
    // Stuck may ask twice, and shows the second answer.
    json.quality.notes.push(`Note ${name === "stuck" ? "" : ++count} of ${name}.`);
    added.push(json.quality.notes.at(-1));
    routes.add(name);
    await route.fulfill({ json });
  });
  const frame = () => page.locator("aside .ranked button").first().click();
  const compare = "view=compare&source=deadlock.dwell&baseline=kiosk.dwell";
  for (const [state, step] of [[""], ["list=slow"], ["list=stuck"], ["list=stuck&source=deadlock.dwell"], ["view=profile", frame],
    ["view=profile&show=source"], ["view=threads&critical=1"], ["view=syscalls"], ['view=syscalls&select={comm="none"}'],
    ['view=threads&select={comm="none"}'], ["view=compare&baseline-since=1s"], ...["", "cpus", "time", "ratios"].map((part) => [`${compare}&part=${part}`])]) {
    await page.goto("about:blank");
    added = [];
    await page.goto(`${url}#${state}`);
    await settled(page);
    await step?.();
    await settled(page);
    const text = await page.locator("body").textContent();
    assert.deepEqual(added.filter((note) => !text.includes(note)), [], state);
  }
  assert.deepEqual([...routes].sort(), ["cpus", "diff", "explain", "rank", "samples", "source", "stuck", "syscalls", "threads"]);
});

test("stuck gives no all-clear without data", async () => {
  const url = await view(DEADLOCK), { window } = report("top", DEADLOCK), after = (ms) => new Date(Date.parse(window.end) + ms).toISOString();
  const shown = async (state) => (await open(url, { list: "stuck", ...state })).getByRole("region", { name: "Where to look" }).textContent();
  for (const ms of [400, 5000]) assert.match(await shown({ since: window.start, until: after(ms) }), /Deadlock: thread/);
  assert.match(await shown({ select: '{comm="none"}' }), /Nothing is known.*No thread matches/);
  assert.match(await shown({ since: after(60_000), until: after(70_000) }), /Nothing is known.*Nothing was captured/);
});

test("slow runs and the bar give no all-clear without data", async () => {
  const page = await open(await view(KIOSK), { select: '{comm="none"}' });
  await press(page, "Slow runs");
  assert.match(await page.locator("main").textContent(), /Nothing to rank.*No thread matches/);
  assert.doesNotMatch(await page.locator("body").textContent(), /No run took|nothing lost/);
});

test("time that was not captured is not drawn as time without cost", async () => {
  const { start, end } = report("top", DEADLOCK).window, until = new Date(Date.parse(end) + 5000).toISOString();
  const page = await open(await view(DEADLOCK), { "view": "compare", "part": "time", "at": 99, "since": start, until, "baseline-select": "{}" });
  assert.match(await page.locator(".totals").textContent(), / s of .* s was captured/);
  assert.match(await page.getByRole("group", { name: "Change" }).textContent(), /They were captured for/);
  assert.match(await page.locator("output").textContent(), /no data before, no data after/);
});
