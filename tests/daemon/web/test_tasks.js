// Goroutines that queued on a lock, as a guest's daemon has recorded them.
// pytest: slow
// pytest: reads hosts/go-tasks-lock.dwell
const assert = require("node:assert/strict");
const path = require("node:path");
const { OUT, open, parameters, report, settled, test, view } = require("./harness.js");

const FILE = path.join(OUT, "hosts/go-tasks-lock.dwell");

test("a finding says that it is of tasks, and leads to their code in their own metric", async () => {
  const page = await open(await view(FILE)), first = page.locator(".finding").first();
  assert.match(await first.textContent(), /main\.reserveStock.*tasks that are parked.*\(a task\) sleeps in main\.writeLedger/s);
  assert.ok(parseFloat(await first.locator(".share").textContent()) <= 100);
  await first.locator(".chain a").last().click();
  await settled(page);
  assert.equal((await parameters(page)).metric, "task");
  assert.equal(await page.locator("aside h2").textContent(), "main.writeLedger");
});

test("the stuck list has the tasks by stack, with their number", async () => {
  const page = await open(await view(FILE), { list: "stuck" });
  const titles = (await page.locator(".finding summary").allTextContents()).join("\n");
  // Three, unless the last look fell into the lock's handover.
  const { count } = report("stuck", FILE).tasks.find((group) => group.wait_kind === "lock");
  assert.match(titles, new RegExp(`main\\.reserveStock.*${count} tasks? of gateway`));
  assert.match(titles, /200 tasks of gateway, idle/);
});
