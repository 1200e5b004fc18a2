// `dwell export --format html`: one file that shows the same as the server, and asks nothing of one.
// pytest: slow
// pytest: reads kiosk.dwell
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { FUNCTION, THREAD, checkFlame, checkRanking, checkTimeline, checkTotal } = require("./checks.js");
const { OUT, cells, downloaded, dwell, open, press, report, scratch, settled, test, view } = require("./harness.js");

const KIOSK = path.join(OUT, "kiosk.dwell");

function saved(contents) {
  const file = path.join(scratch(), "ticket.html");
  fs.writeFileSync(file, contents);
  return pathToFileURL(file).href;
}

test("an exported page has every view, metric and ranking", async () => {
  const html = dwell("export", "--format", "html", KIOSK), page = await open(saved(html)), requests = [];
  assert(!html.includes(FUNCTION) && !html.includes(THREAD));
  page.on("request", (request) => requests.push(request.url()));
  await checkTotal(page, report("top", KIOSK));
  await checkRanking(page, report("rank", KIOSK));
  await press(page, "Slow runs");
  await checkRanking(page, report("rank", KIOSK, "--slow"));

  await press(page, "Threads", "link");
  await checkTimeline(page, report("threads", KIOSK).threads);
  await press(page, "Syscalls", "link");
  assert.deepEqual((await cells(page, "Syscalls")).map(([name]) => name), report("syscalls", KIOSK).syscalls.map(({ name }) => name));

  await press(page, "Profile", "link");
  await page.getByLabel("Metric").selectOption("offcpu");
  await settled(page);
  await page.getByLabel("Idle waits").check();
  await settled(page);
  await checkTotal(page, report("top", KIOSK, "--metric", "offcpu", "--idle"));
  await checkFlame(page, report("tree", KIOSK, "--limit", 1000000, "--metric", "offcpu", "--idle"));
  assert.deepEqual(requests.filter((url) => !/^(data|blob):/.test(url)), []);
});

test("a page that is downloaded holds the selection, and no more", async () => {
  const select = '{comm="gzip"}', served = await open(await view(KIOSK), { select, metric: "cpu" });
  await served.getByText("Download").click();
  const page = await open(saved(await downloaded(served, served.getByRole("link", { name: "Web page" }))));
  await checkTotal(page, report("top", KIOSK, "--select", select, "--metric", "cpu"));
  assert.equal(await page.locator(".controls code").textContent(), select);
  const strings = await page.evaluate(async () => (await (await import("dwell/api.js")).ask("samples")).strings);
  assert(strings.includes("gzip") && !strings.includes("handle_order"));
});

test("a page that was exported with idle waits opens with them, and can hide them", async () => {
  const page = await open(saved(dwell("export", "--format", "html", "--idle", KIOSK)));
  assert(await page.getByLabel("Idle waits").isChecked());
  await checkTotal(page, report("top", KIOSK, "--idle"));
  await page.getByLabel("Idle waits").uncheck();
  await page.reload();
  await settled(page);
  await checkTotal(page, report("top", KIOSK));
});
