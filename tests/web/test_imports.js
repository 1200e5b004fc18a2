// Other tools' files lack times, threads or states. Each view shows what there is, or says why not.
const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");
const { BUILD, cells, formatted, open, press, report, scratch, test, view } = require("./harness.js");

async function checkViews(files, costliest) {
  const page = await open(await view(...files)), troubles = [];
  assert((await page.locator(".finding").first().textContent()).includes(costliest));
  await press(page, "Profile", "link");
  await press(page, "Flat");
  const [first] = await cells(page, "Functions"), top = report("top", files[0]);
  assert(first[4].startsWith(costliest), first);
  assert(first[0].endsWith((await formatted(page, "percent", [top.functions[0].own / top.total]))[0]), first);
  for (const [name, role] of [["Tree"], ["Call graph"], ["Source"], ["Flame graph"], ["Threads", "link"], ["Syscalls", "link"], ["Compare", "link"]]) {
    await press(page, name, role);
    troubles.push(...(await page.locator("main").innerText()).match(/That did not work.*\n.*\n.*|NaN|undefined|\bnull\b|1970/g) ?? []);
  }
  assert.deepEqual(troubles.map((text) => /(\w+): needs each sample's/.exec(text)?.[1] ?? text), ["threads", "syscalls"]);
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
