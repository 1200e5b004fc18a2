// The page opens on the incident that a guest's daemon has recorded.
// pytest: slow
// pytest: reads incident.dwell
const assert = require("node:assert/strict");
const path = require("node:path");
const { OUT, open, parameters, press, report, savedSvg, settled, test, view } = require("./harness.js");

const FILE = path.join(OUT, "incident.dwell");

test("an incident is marked, drawn from its victim to its cause, and opens against its baseline", async () => {
  const page = await open(await view(FILE)), [incident] = report("incidents", FILE).incidents;
  assert.equal(await page.locator(".answer .verdict").textContent(), report("rank", FILE).verdict);
  assert.equal((await savedSvg(page, "Cost over time")).rects.filter(({ title }) => title === "Incident: slowdown").length, 1);
  const hops = await page.locator(".incident .chain li").allTextContents();
  assert.equal(hops.length, 1 + incident.paths[0].chain.length);
  assert.match(hops.at(-1), /sleeps in run_query store\.py:\d+ ← look here/);

  await press(page, "Open", "link");
  assert.deepEqual(await parameters(page), Object.fromEntries(new URLSearchParams(incident.link.slice(1))));
  assert.match(await page.locator(".finding .share").first().textContent(), /^\+/);
  await page.locator(".incident .chain a").last().click();
  await settled(page);
  assert.equal(await page.locator("aside h2").textContent(), "run_query");
});
