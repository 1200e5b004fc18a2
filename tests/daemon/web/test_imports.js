// Other tools' files lack times, threads or states. Each view shows what there is, or says why not.
// pytest: slow
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { BUILD, cells, dwell, formatted, open, press, report, savedSvg, scratch, settled, test, view } = require("./harness.js");

async function checkViews(files, costliest) {
  const page = await open(await view(...files)), troubles = [];
  assert((await page.locator(".finding").first().textContent()).includes(costliest));
  for (const name of ["Slow runs", "Stuck"]) assert.match(await page.getByRole("button", { name, disabled: true }).getAttribute("title"), /^This file does not/);
  await press(page, "Profile", "link");
  await press(page, "Flat");
  const [first] = await cells(page, "Functions"), top = report("top", files[0]);
  assert(first[4].startsWith(costliest), first);
  assert(first[0].endsWith((await formatted(page, "percent", [top.functions[0].own / top.total]))[0]), first);
  for (const [name, role] of [["Tree"], ["Call graph"], ["Source"], ["Flame graph"], ["Compare", "link"]]) {
    await press(page, name, role);
    troubles.push(...(await page.locator("main").innerText()).match(/That did not work.*\n.*\n.*|NaN|undefined|\bnull\b|1970/g) ?? []);
  }
  assert.deepEqual(troubles, []);
  for (const name of ["Threads", "Syscalls"]) assert.match(await page.getByRole("link", { name, disabled: true }).getAttribute("title"), /does not give each sample's/);
  assert.equal(await page.getByRole("group", { name: "Change" }).count(), 1);
  for (const part of ["Over time", "Ratios"]) {
    await press(page, part);
    assert.equal(await page.locator("main canvas, main input[type=range], [role=alert]").count(), 0, part);
  }
  assert.equal(await page.getByLabel("Baseline time").count(), 0);
  assert.equal(await page.locator("a[download]", { hasText: "trace" }).count(), 0);
}

test("folded stacks in every view", async () => {
  const files = ["main;parse 70\nmain;draw 30\n", "main;parse 70\nmain;draw 300\n"].map((text, index) => {
    const file = path.join(scratch(), `${index}.folded`);
    fs.writeFileSync(file, text);
    return file;
  });
  await checkViews(files, "parse");
});

test("Go's pprof in every view", async () => {
  const folder = scratch(), [first, second, heap] = ["first", "second", "heap"].map((name) => path.join(folder, name));
  for (const file of [first, second]) execFileSync(path.join(BUILD, "tests/profiled"), [file, heap]);
  await checkViews([first, second], "main.churn");
});

test("perf script of cycles has no running time and no date", async () => {
  const file = path.join(scratch(), "cycles.txt");
  fs.writeFileSync(file, Array.from({ length: 101 }, (_, i) =>
    `solver ${41 + i % 2} ${(50 + i / 100).toFixed(6)}: 1000 cycles:u: \n\t401200 multiply+0x10 (/srv/solver)\n\n`).join(""));
  const page = await open(await view(file), { view: "threads", thread: report("threads", file).threads[0].id });
  const { texts } = await savedSvg(page, "Timeline of threads");
  assert.deepEqual(["41", "42"].map((tid) => texts[texts.indexOf(tid) + 1]), ["51,000", "50,000"]);
  assert(texts.includes("50.4 s") && !texts.includes("Running"), texts.join());
  assert.doesNotMatch(await page.locator("body").textContent(), /19(69|70)|running|Exact/);

  await page.getByLabel("Time", { exact: true }).click();
  assert.equal(await page.getByLabel("From", { exact: true }).inputValue(), "50.000 s after boot");
  await page.getByLabel("To", { exact: true }).fill("50.495 s after boot");
  await page.keyboard.press("Enter");
  await settled(page);
  assert.equal(await page.locator(".totals strong").textContent(), "50,000");
  assert.doesNotMatch(page.url(), /1970/);

  dwell("export", file, "--format", "html", "-o", `${file}.html`);
  const exported = await open(pathToFileURL(`${file}.html`).href, { list: "stuck" });
  assert.match(await exported.getByRole("region", { name: "Where to look" }).textContent(), /does not hold waits/);
});

test("folded stacks with fractions keep them", async () => {
  const file = path.join(scratch(), "fractions.folded");
  fs.writeFileSync(file, "main;parse 0.25\nmain;draw 0.5\n");
  assert.equal(await (await open(await view(file))).locator(".totals strong").textContent(), "0.75");
});
