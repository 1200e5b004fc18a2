// From a finding to its line, and the summary of a path.
// pytest: slow
// pytest: reads case-fft.dwell case-lookup.dwell
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const path = require("node:path");
const { OUT, ROOT, cleanups, formatted, open, parameters, press, report, scratch, settled, test, view } = require("./harness.js");

const CASES = path.join(ROOT, "tests/workloads/cases");
const [FFT, LOOKUP] = ["fft", "lookup"].map((name) => path.join(OUT, `case-${name}.dwell`));

const marked = (page) => page.locator('.source [aria-selected="true"] td').allTextContents();
const summaries = (page) => page.locator(".explained > li > p:first-of-type").allTextContents();

async function follow(page, link) {
  await link.first().click();
  await settled(page);
}

async function openFirstFinding(...words) {
  const page = await open(await view(...words));
  await follow(page, page.locator(".finding .facts").getByRole("link", { name: /\.c:\d+$/ }));
  return page;
}

test("the first finding leads to the search's line, below the sort", async () => {
  const page = await openFirstFinding(LOOKUP, "--source-root", CASES);
  assert.match((await marked(page))[4], /item->id != id|item\+\+/);
  assert.equal((await summaries(page)).at(-1), "Walks the catalogue from its start to the item with this id.");
  assert.match(await page.getByLabel("Other calls of main").textContent(), /sort_items.*Sorts the catalogue by id/);
});

test("the source has the command line's costs, and links to callers and callees", async () => {
  const page = await openFirstFinding(FFT, "--source-root", CASES);
  const line = report("top", FFT, "--lines", "--source-root", CASES).lines.find((row) => row.function === "bit_reverse");
  const [own, total, , number, code] = await marked(page), [ownText, totalText] = await formatted(page, "duration", [line.own, line.total]);
  assert.deepEqual([own.startsWith(ownText), total.startsWith(totalText), number, code.trim()], [true, true, String(line.line), line.text]);
  assert.match(await page.locator('.source [aria-selected="true"] span.bar').getAttribute("title"), /% running/);

  await follow(page, page.getByRole("link", { name: "← reorder" }));
  assert.match((await marked(page))[4], /j = bit_reverse\(i\);→ bit_reverse/);
  await follow(page, page.getByRole("link", { name: "← spectrum" }));
  assert.equal(await page.locator(".file").textContent(), path.join(CASES, "fft/harness.c"));
  await follow(page, page.getByRole("link", { name: "→ fft" }));
  assert.match((await marked(page))[4], /reorder\(points\)/);
});

test("any selected frame has a summary of its path, which the command line can repeat", async () => {
  const page = await open(await view(FFT, "--source-root", CASES));
  await follow(page, page.locator(".finding .path").getByRole("link", { name: "reorder" }));
  const { frames } = report("explain", FFT, "--source-root", CASES, "--path", (await parameters(page)).frame);
  assert.equal(frames.at(-1).function, "reorder");
  await press(page, "3 callers above");
  assert.deepEqual(await summaries(page), frames.map(({ summary }) => summary ?? "no source"));
  await press(page, "Show source");
  assert.match((await marked(page))[4], /j = bit_reverse/);
});

test("without the source, or with one that does not fit, lines have only numbers and a reason", async () => {
  const stale = scratch();
  fs.writeFileSync(path.join(stale, "fft.c"), "\n".repeat(7) + fs.readFileSync(path.join(CASES, "fft/fft.c")));
  for (const [words, reason] of [[[], /--source-root DIR/], [["--source-root", stale], /no longer fits/]]) {
    const page = await openFirstFinding(FFT, ...words);
    assert.match(await page.locator(".split > div").textContent(), reason);
    assert.equal((await marked(page))[4], "");
  }
});

test("a model's words are labelled, and stay text", async () => {
  const llama = spawn("/usr/bin/python3", ["-B", path.join(ROOT, "tests/support/llama.py")], { stdio: ["pipe", "pipe", "inherit"] });
  const url = String((await Promise.race([once(llama.stdout, "data"), once(llama, "close")]))[0]).trim();
  assert.match(url, /^http/, "the model's server did not start");
  cleanups.push(() => llama.stdin.end());
  process.env.XDG_CACHE_HOME = scratch();
  const page = await openFirstFinding(LOOKUP, "--source-root", CASES, "--model-url", url);
  assert.equal((await summaries(page)).at(-1), "model-writtenAll about <b>find_item</b>.");
  await press(page, "Suggest a fix");
  assert.equal(await page.locator(".suggestion").textContent(), "Change find_item:\n\t<img src=x>");
  assert.equal(await page.locator("aside img, .explained b").count(), 0);
});
