// The URL is the only state: Back undoes one step, and a reload or an export shows the same.
// pytest: slow
// pytest: reads kiosk.dwell deadlock.dwell
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { checkTotal, drag, frameOf, middle, plot } = require("./checks.js");
const { OUT, cells, downloaded, open, parameters, press, report, savedSvg, scratch, settled, test, view } = require("./harness.js");

const KIOSK = path.join(OUT, "kiosk.dwell"), DEADLOCK = path.join(OUT, "deadlock.dwell");
const kiosk = async (state, options) => open(await view(KIOSK), state, options);

async function back(page) {
  await page.goBack();
  await settled(page);
}

test("Back undoes one step, and the controls follow", async () => {
  const page = await kiosk();
  await drag(page, "Cost over time", { x: 330, y: 60 }, { x: 640, y: 60 });
  const dragged = await parameters(page);
  await press(page, "Stuck");
  await back(page);
  assert.deepEqual(await parameters(page), dragged);
  assert.equal(await page.getByRole("button", { name: "Costliest" }).getAttribute("aria-pressed"), "true");

  await press(page, "Profile", "link");
  await page.getByLabel("Merge").selectOption("5");
  await page.getByLabel("Search functions").pressSequentially("parse");
  await page.getByLabel("Details").uncheck();
  for (let step = 0; step < 3; step++) await back(page);
  assert.deepEqual(await parameters(page), { ...dragged, view: "profile" });
  assert.deepEqual([await page.getByLabel("Merge").inputValue(), await page.getByLabel("Search functions").inputValue(),
    await page.getByLabel("Details").isChecked()], ["", "", true]);
});

test("a search finds callers on a fresh page, is in the call graph, and counts within the zoom", async () => {
  const page = await kiosk({ view: "profile", show: "tree", direction: "up", search: "handle_order" });
  assert((await cells(page, "Call tree")).some((row) => row.at(-1).startsWith("handle_order")));

  const smallest = report("top", KIOSK, "--limit", 10000).functions.filter(({ total }) => total).sort((a, b) => a.total - b.total)[0].function;
  const graph = await kiosk({ view: "profile", show: "graph", search: smallest });
  assert((await savedSvg(graph, "Call graph")).rects.some(({ title }) => title === smallest));

  const flame = await kiosk({ view: "profile", search: "read_order" });
  await plot(flame, "Flame graph").dblclick(middle(frameOf(await savedSvg(flame, "Flame graph"), "read_order")));
  assert.equal(await flame.getByRole("status").textContent(), "100% of the zoom matches");
});

test("a downloaded page opens on the view that was shown", async () => {
  const served = await kiosk({ view: "profile" }), file = path.join(scratch(), "page.html");
  await press(served, "Flat");
  await served.getByLabel("Search functions").fill('parse"><');
  await served.getByText("Download").click();
  fs.writeFileSync(file, await downloaded(served, served.getByRole("link", { name: "Web page" })));
  const page = await open(pathToFileURL(file).href);
  assert.equal(await page.getByRole("button", { name: "Flat" }).getAttribute("aria-pressed"), "true");
  assert.equal(await page.getByLabel("Search functions").inputValue(), 'parse"><');
});

test("a time of day is on the recording's day, and the click that ends a filter counts", async () => {
  const start = Date.parse(report("top", KIOSK).window.start), since = new Date(start + 1000);
  const page = await kiosk({}, { timezoneId: "UTC" });
  await page.clock.setFixedTime(start + 5 * 86400e3);
  await page.getByLabel("Time", { exact: true }).click();
  await page.getByLabel("From", { exact: true }).fill(since.toISOString().slice(11, 23));
  await page.keyboard.press("Enter");
  await settled(page);
  assert.equal(Date.parse((await parameters(page)).since), since.getTime());

  const typed = await kiosk();
  await typed.getByLabel("Filter", { exact: true }).fill("gzip");
  await typed.getByRole("link", { name: "Profile", exact: true }).click({ delay: 300 });
  await typed.waitForURL(/select=/);
  await settled(typed);
  assert.deepEqual(await parameters(typed), { view: "profile", select: '{comm="gzip"}' });
  await checkTotal(typed, report("top", KIOSK, "--comm", "gzip"));
});

test("threads sort by lifetime and are found by their arguments", async () => {
  const { threads } = report("threads", KIOSK), tids = threads.map(({ tid }) => String(tid));
  const listed = async (state) => (await savedSvg(await kiosk({ view: "threads", ...state }), "Timeline of threads")).texts.filter((text) => tids.includes(text));
  const child = threads.find(({ comm }) => comm === "gzip"), byLife = await listed({ sort: "life" });
  const lives = byLife.map((tid) => threads[tids.indexOf(tid)]).map(({ start, end }) => Date.parse(end) - Date.parse(start));
  assert(lives.length === threads.length && lives.every((ms, i) => !i || ms <= lives[i - 1] + 2), lives.join());
  // The shell that started it has the same words.
  const find = child.argv.join(" "), matching = threads.filter(({ argv }) => argv?.join(" ").includes(find));
  assert(matching.length < threads.length);
  assert.deepEqual((await listed({ find })).sort(), matching.map(({ tid }) => String(tid)).sort());
});

test("a deadlock shows at once, and its threads lead on", async () => {
  const page = await open(await view(DEADLOCK));
  await page.locator(".deadlock").getByRole("link", { name: /^See its threads/ }).click();
  await page.getByRole("link", { name: /^pay \(\d+\)$/ }).click();
  await settled(page);
  assert.deepEqual((await savedSvg(page, "Timeline of threads")).texts.filter((text) => text.startsWith("deadlock")), ["deadlock: pay"]);
});

test("nothing scrolls sideways on a phone, and nothing is cut off on a laptop", async () => {
  for (const name of ["overview", "profile", "threads", "syscalls", "compare"]) {
    const page = await kiosk({ view: name }, { viewport: { width: 375, height: 700 } });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth), 0, name);
  }
  const page = await kiosk({ view: "syscalls" }, { viewport: { width: 1280, height: 800 } });
  assert.equal(await page.locator(".table").evaluate((table) => table.scrollWidth - table.clientWidth), 0);
  assert((await page.getByLabel("Filter", { exact: true }).boundingBox()).width > 280);
});
