// Two functions with one name, from a pprof file of a script.
// pytest: slow
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { frames } = require("./checks.js");
const { open, parameters, report, savedSvg, scratch, settled, test, view } = require("./harness.js");

const MILLISECOND = 1e6;

const varint = (number) => number < 128 ? [number] : [number % 128 + 128, ...varint(Math.floor(number / 128))];
const field = (number, value) => typeof value === "number" ? [number * 8, ...varint(value)] : [number * 8 + 2, ...varint(value.length), ...value];
const message = (...fields) => fields.flatMap(([number, value]) => field(number, value));

// main calls handle in orders.py and in users.py, which cost so many milliseconds.
function profile(name, root, costs) {
  const file = path.join(scratch(), name);
  const strings = ["", "cpu", "nanoseconds", "main", "handle", ...["main", "orders", "users"].map((base) => `${root}/${base}.py`), "samples", "count"];
  const type = message([1, 1], [2, 2]);
  fs.writeFileSync(file, Buffer.from(message(
    [1, message([1, 8], [2, 9])], [1, type], [11, type], [12, MILLISECOND],
    ...costs.map((cost, i) => [2, message([1, 2 + i], [1, 1], [2, cost], [2, cost * MILLISECOND])]),
    ...[1, 2, 3].map((id) => [4, message([1, id], [4, message([1, id], [2, 10 * id])])]),
    ...[1, 2, 3].map((id) => [5, message([1, id], [2, id > 1 ? 4 : 3], [4, 4 + id])]),
    ...strings.map((text) => [6, [...Buffer.from(text)]]))));
  return file;
}

const handlers = async (page, name) => frames(await savedSvg(page, name)).filter(({ title }) => title.startsWith("handle"));

test("namesakes: a finding leads to its own frame and its own lines", async () => {
  const file = profile("app.pb", "/app", [3000, 2000]), page = await open(await view(file));
  const finding = page.locator(".finding").nth(1);
  await finding.locator(".path").getByRole("link", { name: "handle" }).click();
  await settled(page);
  assert.equal((await handlers(page, "Flame graph")).length, 2);
  assert.equal(await page.locator(".place", { hasText: /^\/app\/\w+\.py$/ }).first().textContent(), "/app/users.py");
  assert.equal(report("explain", file, "--path", (await parameters(page)).frame).frames.at(-1).defined_in, "/app/users.py");

  await page.goBack();
  await finding.getByRole("link", { name: /users\.py:30/ }).first().click();
  await settled(page);
  assert.equal(await page.locator(".file").textContent(), "/app/users.py");
});

test("namesakes: of two checkouts, only the one that grew is coloured", async () => {
  const files = [profile("old.pb", "/old", [3000, 500]), profile("new.pb", "/new", [3000, 2000])];
  const page = await open(await view(...files), { view: "compare", normalize: "none", source: "new.pb", baseline: "old.pb" });
  const drawn = await handlers(page, "Differential flame graph"), [steady, grown] = drawn.sort((a, b) => b.width - a.width);
  const same = await page.evaluate(async () => {
    const { colour, mix } = await import("./ui/theme.js");
    return mix(colour("same"), colour("more"), 0);
  });
  assert.equal(drawn.length, 2);
  assert.equal(steady.fill, same);
  assert.notEqual(grown.fill, same);
});
