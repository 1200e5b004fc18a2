// What is on the screen, in a link and in a download is the selection of now, not one from before.
// pytest: slow
// pytest: reads kiosk.dwell
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { checkTotal, durations } = require("./checks.js");
const { OUT, copiedLink, downloaded, open, newPage, press, report, scratch, settled, test, view } = require("./harness.js");

const KIOSK = path.join(OUT, "kiosk.dwell");

// `dwell view` as a daemon whose clock is in the recording: each relative window ends a little later.
async function asDaemon(state, prepare = () => {}) {
  const url = await view(KIOSK), page = await newPage(url), start = Date.parse(report("top", KIOSK).window.start);
  const daemon = { page, isUp: true, windows: [] };
  await page.route("**/api/v1/*", (route) => {
    const asked = new URL(route.request().url()), query = asked.searchParams;
    if (!daemon.isUp) return route.abort();
    if (asked.pathname.endsWith("/status")) return route.fulfill({ json: { capturing: true } });
    if (asked.pathname.endsWith("/sources")) return route.fulfill({ json: { sources: [] } });
    if (!query.has("until") && !asked.pathname.endsWith("/incidents")) {
      const [since, until] = [0, 1000 + 200 * daemon.windows.length].map((ms) => new Date(start + ms).toISOString());
      daemon.windows.push(["--since", since, "--until", until]);
      query.delete("seconds");
      query.set("since", since);
      query.set("until", until);
    }
    return route.continue({ url: asked.href });
  });
  await prepare(page);
  await page.goto(`${url}#${new URLSearchParams({ paused: 1, ...state })}`);
  await settled(page);
  return daemon;
}

async function chooseTime(page, name) {
  await page.getByLabel("Time", { exact: true }).click();
  await press(page, name);
}

test("a relative window is asked for anew each time, and a stopped daemon is an error", async () => {
  const daemon = await asDaemon({ since: "1m" }), { page, windows } = daemon;
  const steps = [() => chooseTime(page, "Last 5 minutes"), () => chooseTime(page, "Last minute"), () => chooseTime(page, "Last minute"),
    () => page.goBack(), () => press(page, "Profile", "link")];
  for (const [index, step] of steps.entries()) {
    await step();
    await settled(page);
    assert.equal(windows.length, index + 2);
    await checkTotal(page, report("top", KIOSK, ...windows.at(-1)));
  }
  daemon.isUp = false;
  for (const step of [() => press(page, "Overview", "link"), () => chooseTime(page, "Last minute")]) {
    await step();
    assert.match(await page.getByRole("alert").textContent(), /does not answer/);
    assert.equal(await page.locator(".totals, a[download]").count(), 0);
  }
  daemon.isUp = true;
  await press(page, "Try again");
  await checkTotal(page, report("top", KIOSK, ...windows.at(-1)));
});

test("a live page keeps itself current, says as of when, and says when the daemon is gone", async () => {
  const daemon = await asDaemon({ paused: "" }, (each) => each.clock.install()), { page, windows } = daemon;
  const asOf = () => page.getByText(/^as of /).textContent(), first = await asOf();
  const wait = async (isDone) => {
    while (!await isDone()) await page.clock.fastForward(20_000);
  };
  await wait(async () => await asOf() !== first);
  await page.getByLabel("Live").uncheck();
  const total = await page.locator(".totals strong").textContent();
  assert((await durations(page, windows.slice(1).map((window) => report("top", KIOSK, ...window).total))).includes(total));
  daemon.isUp = false;
  await page.getByLabel("Live").check();
  await wait(() => page.getByText(/does not answer.*This is as of/).count());
  assert(await page.locator(".finding").count());
  daemon.isUp = true;
  await wait(async () => !await page.getByText("does not answer").count());
});

test("each count of the next seconds is a new one", async () => {
  const { page, windows } = await asDaemon({ view: "syscalls" });
  for (const count of [2, 3]) {
    await press(page, "Count the next 10 s");
    assert.equal(windows.length, count);
    await checkTotal(page, report("top", KIOSK, ...windows.at(-1)));
  }
});

test("a copied link fixes a relative baseline", async () => {
  const url = await view(KIOSK), page = await newPage(url), { start } = report("top", KIOSK).window;
  await page.route("**/api/v1/diff?*", (route) => route.continue({ url: route.request().url().replace("baseline-since=1h", `baseline-since=${start}`) }));
  await page.goto(`${url}#view=compare&baseline-since=1h&since=${new Date(Date.parse(start) + 1000).toISOString()}`);
  await settled(page);
  const headline = (each) => each.getByRole("group", { name: "Change" }).textContent(), { link, state } = await copiedLink(page);
  for (const name of ["baseline-since", "baseline-until"]) assert.match(state.get(name), /^\d{4}-.*Z$/);
  assert.equal(await headline(await open(link.split("#")[0], state)), await headline(page));
  await press(page, "Profile", "link");
  assert(!(await copiedLink(page)).state.has("baseline-since"));
});

// As text, the total that a reader of the file sees. The trace's is in native/test_sharing.py.
const READERS = {
  "Web page": async (file) => (await open(pathToFileURL(file).href, { view: "profile" })).locator(".totals strong").textContent(),
  "Recording": (file, words) => report("top", file, ...words).total,
  "pprof": (file) => report("top", file, "--idle").total,
  "Folded stacks": (file) => report("top", file, "--idle").total,
  "speedscope": (file) => JSON.parse(fs.readFileSync(file)).profiles[0].endValue,
  "Graphviz": (file) => /label="wall: (.*?)\. The/.exec(fs.readFileSync(file))[1],
};

test("every download has the screen's total, with idle waits and without", async () => {
  const select = '{comm="kiosk"}', file = path.join(scratch(), "download.html"), totals = [];
  for (const idle of ["", "1"]) {
    const page = await open(await view(KIOSK), { select, idle }), words = idle ? ["--idle"] : [];
    const answer = report("top", KIOSK, "--select", select, ...words), [text] = await durations(page, [answer.total]);
    await checkTotal(page, answer);
    await page.getByText("Download").click();
    for (const [name, read] of Object.entries(READERS)) {
      fs.writeFileSync(file, await downloaded(page, page.getByRole("link", { name, exact: true })));
      const total = await read(file, words);
      assert.equal(total, typeof total === "string" ? text : answer.total, name);
    }
    totals.push(answer.total);
  }
  assert(totals[0] < totals[1]);
});

test("a daemon's total is brought up to date before a download, which a stopped one does not offer", async () => {
  const daemon = await asDaemon({}), { page } = daemon;
  await page.route("**/api/v1/samples?*until*", async (route) => route.fulfill({ json: { ...await (await route.fetch()).json(), total: 77e9 } }), { times: 1 });
  await page.getByText("Download").click();
  await page.locator(".totals").getByText("77.0 s").waitFor();
  await page.keyboard.press("Escape");
  daemon.isUp = false;
  await page.getByText("Download").click();
  assert.match(await page.getByRole("alert").textContent(), /does not answer/);
  assert.equal(await page.locator("a[download]").count(), 0);
});

test("after a mistyped filter there is nothing to download or to link to", async () => {
  const page = await open(await view(KIOSK), { select: '{comm="gzip"}' });
  await page.getByLabel("Filter", { exact: true }).fill('{comn="kiosk"}');
  await page.keyboard.press("Enter");
  await settled(page);
  assert.equal(await page.locator("a[download]").count(), 0);
  for (const name of ["Download", "Copy link"]) assert(await page.getByRole("button", { name }).isDisabled());
});
