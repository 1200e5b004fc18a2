// Other tools' files lack times, threads or states. Each view shows what there is, or says why not.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { checkTotal } = require("./checks.js");
const { BUILD, cells, open, press, report, scratch, test, view } = require("./harness.js");

async function checkViews(files, costliest) {
  const page = await open(await view(...files)), troubles = [];
  await checkTotal(page, report("top", files[0]));
  assert((await page.locator(".finding").first().textContent()).includes(costliest));
  await press(page, "Profile", "link");
  await press(page, "Flat");
  assert((await cells(page, "Functions"))[0][4].startsWith(costliest));
  for (const [name, role] of [["Tree"], ["Call graph"], ["Source"], ["Flame graph"], ["Threads", "link"], ["Syscalls", "link"], ["Compare", "link"]]) {
    await press(page, name, role);
    troubles.push(...(await page.locator("main").innerText()).match(/That did not work.*\n.*\n.*|NaN|undefined|\bnull\b|1970/g) ?? []);
  }
  assert.deepEqual(troubles, []);
  assert.equal(await page.getByRole("group", { name: "Change" }).count(), 1);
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
