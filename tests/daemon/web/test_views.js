// Every view of a real recording, against what the command line says of it.
// pytest: slow
// pytest: reads kiosk.dwell deadlock.dwell
const assert = require("node:assert/strict");
const path = require("node:path");
const { FUNCTION, THREAD, captions, checkFlame, checkRanking, checkTimeline, checkTotal, drag, durations, frameOf, frames, middle, plot } = require("./checks.js");
const { OUT, beginRouting, cells, dwell, formatted, open, parameters, press, report, savedSvg, settled, test, view } = require("./harness.js");

const KIOSK = path.join(OUT, "kiosk.dwell"), DEADLOCK = path.join(OUT, "deadlock.dwell");

const kiosk = async (state, options) => open(await view(KIOSK), state, options);
const basename = (file) => path.basename(file ?? "");
const label = (frame, where = basename(frame.module)) => frame.function + (where && !frame.function.startsWith(where) ? ` ${where}` : "");
const wholeTree = (...words) => report("tree", KIOSK, "--limit", 1000000, ...words);
const stateSum = (row) => row.cpu_ns + row.runnable_ns + row.blocked_ns;

test("the overview has the totals, the quality and the ranking", async () => {
  const page = await kiosk(), text = dwell("rank", KIOSK), ranking = report("rank", KIOSK);
  const [, total, threads] = /^(.*) of thread time (in \d+ threads)/m.exec(text);
  assert.match(await page.locator(".totals").textContent(), new RegExp(`^${total} ${threads}`));
  const quality = await page.locator(".quality > .badge").allTextContents();
  assert(text.includes(`${quality[0]}; ${quality[1]}, ${quality[2]}`), quality);
  assert.equal(quality[3] === "nothing lost", text.includes("nothing lost"));
  await checkRanking(page, ranking);
  assert((await page.locator(".finding .facts").first().textContent()).includes(ranking.paths[0].zoom));

  const { texts } = await savedSvg(page, "Cost over time");
  for (const service of ["kiosk", "gzip"]) {
    const [cost] = await durations(page, [report("top", KIOSK, "--select", `{service_name="${service}"}`).total]);
    assert.equal(texts[texts.indexOf(service) + 1].split(" · ")[0], cost);
  }
  assert(new Set((await savedSvg(page, "Heat map")).rects.map(({ fill }) => fill)).size > 8);

  await press(page, "Slow runs");
  await checkRanking(page, report("rank", KIOSK, "--slow"));
  await press(page, "Costliest");
  await page.locator(".culprit").first().click();
  await settled(page);
  const [first] = ranking.paths;
  assert.equal(await page.locator("aside h2").textContent(), first.frames[first.culprit].function);
  assert(await page.getByRole("region", { name: "On this path" }).isVisible());
});

test("one selection drives every view, lives in the URL, and Back undoes it", async () => {
  const page = await kiosk();
  await drag(page, "Cost over time", { x: 330, y: 60 }, { x: 640, y: 60 });
  const { since, until } = await parameters(page), range = ["--since", since, "--until", until];
  assert(report("top", KIOSK, ...range).total < report("top", KIOSK).total);
  await checkTotal(page, report("top", KIOSK, ...range));
  await checkRanking(page, report("rank", KIOSK, ...range));

  await page.getByLabel("Metric").selectOption("offcpu");
  await settled(page);
  await page.getByLabel("Idle waits").check();
  await settled(page);
  await page.keyboard.press("Tab");
  await page.getByLabel("Filter", { exact: true }).fill("kiosk");
  await page.keyboard.press("Enter");
  await settled(page);
  await press(page, "Profile", "link");
  const colleague = await open(await view(KIOSK), await parameters(page));
  await checkFlame(colleague, wholeTree(...range, "--metric", "offcpu", "--idle", "--comm", "kiosk"));

  for (let step = 0; step < 5; step++) await page.goBack();
  await settled(page);
  assert.deepEqual(await parameters(page), {});
  await checkTotal(page, report("top", KIOSK));

  await drag(page, "Heat map", { x: 400, y: 60 }, { x: 500, y: 160 });
  const cut = await parameters(page);
  await checkTotal(page, report("top", KIOSK, "--since", cut.since, "--until", cut.until));
});

test("the flame graph is the tree, both ways up, and merges, searches and zooms", async () => {
  const page = await kiosk({ view: "profile" }), tree = wholeTree();
  await checkFlame(page, tree);
  const svg = await savedSvg(page, "Flame graph"), order = frameOf(svg, "handle_order");
  const node = tree.nodes.find((each) => each.function === "handle_order");
  const strip = svg.rects.filter(({ title, x, y }) => !title && x >= order.x && x < order.x + order.width && y > order.y && y < order.y + order.height);
  const widths = [node.cpu_ns, node.runnable_ns, node.blocked_ns].filter(Boolean).map((ns) => order.width * ns / node.cost);
  assert(strip.length === widths.length && strip.every(({ width }, i) => Math.abs(width - widths[i]) < 0.1), "its split by state");

  await page.getByLabel("Search functions").fill("/^(read_order|parse_json)$/");
  const matched = tree.nodes.filter((each) => each.function === "read_order" ||
    (each.function === "parse_json" && tree.nodes.find(({ id }) => id === each.parent_id).function !== "read_order"));
  const [share] = await formatted(page, "percent", [matched.reduce((sum, { cost }) => sum + cost, 0) / tree.total]);
  assert.equal(await page.getByRole("status").textContent(), `${share} matches`);
  assert.notEqual(frameOf(await savedSvg(page, "Flame graph"), "handle_order").fill, order.fill);
  await page.getByLabel("Search functions").fill("");

  await page.getByLabel("Merge").selectOption("5");
  assert.equal(frames(await savedSvg(page, "Flame graph")).length, 1 + tree.nodes.filter(({ cost }) => cost >= 0.05 * tree.total).length);
  await page.getByLabel("Merge").selectOption("");

  await plot(page, "Flame graph").dblclick(middle(order));
  await page.reload();
  await settled(page);
  assert.equal(frameOf(await savedSvg(page, "Flame graph"), "handle_order").width, frames(svg)[0].width);
  const panel = await page.getByRole("region", { name: "On this path" }).textContent();
  assert(panel.includes(`total${(await durations(page, [node.cost]))[0]}`), panel);
  assert(node.may_join_calls && !panel.includes("runs"), "orders come one after the other, so no length is given");
  assert.match(await page.getByRole("region", { name: "Lines" }).textContent(), /kiosk\.c:\d+/);

  await press(page, "Bottom up");
  await checkFlame(page, wholeTree("--bottom-up"));
});

test("the tables and the call graph have the figures of tree and top", async () => {
  const page = await kiosk({ view: "profile", show: "flat" }), top = report("top", KIOSK);
  const rows = await cells(page, "Functions"), printed = dwell("top", KIOSK, "--limit", 10000).split("\n").map((line) => line.trim().replace(/ +/g, " "));
  const [own, total] = await Promise.all(["own", "total"].map((key) => durations(page, top.functions.map((row) => row[key]))));
  const expected = new Set(top.functions.map((row, i) => [row.own ? own[i] : "", total[i], label(row)].join()));
  const cost = (cell) => cell.replace(/ \S+%$/, "");
  assert.equal(rows.length, Math.min(top.functions.length, 300));
  assert.deepEqual(rows.filter((row) => !expected.has([cost(row[0]), cost(row[2]), row[4]].join())), []);
  assert.deepEqual(rows.filter((row) => !printed.some((line) => line.startsWith(row[0]) && line.includes(` ${row[2]} `))), [], "the same text");
  await press(page, "Total");
  assert.equal(cost((await cells(page, "Functions"))[0][2]), (await durations(page, [Math.max(...top.functions.map((row) => row.total))]))[0]);

  await press(page, "Call graph");
  const graph = await savedSvg(page, "Call graph"), order = top.functions.findIndex((row) => row.function === "handle_order");
  assert(graph.texts[graph.texts.indexOf("handle_order") + 1].includes(total[order]));
  const [caller, callee] = ["handle_order", "reserve_stock"].map((name) => graph.rects.find(({ title }) => title === name));
  assert(caller.y < callee.y);
  await plot(page, "Call graph").click(middle(callee));
  assert.match(await page.getByRole("region", { name: "Callers" }).textContent(), /handle_order$/);

  await press(page, "Tree");
  const lines = dwell("tree", KIOSK, "--limit", 1000000).split("\n").map((line) => line.trim().replace(/ +/g, " "));
  const treeRows = await cells(page, "Call tree");
  assert(treeRows.some((row) => row[5] === "handle_order kiosk"));
  assert.deepEqual(treeRows.filter((row) => !lines.some((line) =>
    line.startsWith(`${row[0].split(" ").at(-1)} ${row[1].split(" ").at(-1) || "-"} `) && line.includes(`${row[3]} ${row[4]}`.trim()))), []);
});

test("threads have their tree, exact and sampled time, origin, wakers and flame graphs", async () => {
  const { threads } = report("threads", KIOSK), clerk = threads.find(({ thread }) => thread === "clerk-1");
  const page = await kiosk({ view: "threads", idle: "1" }), svg = await checkTimeline(page, threads);
  const row = svg.texts.indexOf("clerk-1") / 3;
  await plot(page, "Timeline of threads").click({ position: { x: 150, y: 32 + 20 * row } });
  await settled(page);
  const tree = wholeTree("--tid", clerk.tid, "--idle");
  const pairs = [...["cpu_ns", "runnable_ns", "blocked_ns"].map((key) => [clerk[key], tree.states[key]]), [stateSum(clerk), tree.total]];
  assert.deepEqual((await cells(page, "Exact and sampled time")).slice(1).flatMap((line) => line.slice(1)), await durations(page, pairs.flat()));
  assert.match(await page.getByRole("region", { name: "Spawned from" }).textContent(), /hire_clerks kiosk\.c:\d+main/);
  assert.match(await page.getByRole("region", { name: "Woken by" }).textContent(), /in (reserve_stock|take_orders) kiosk\.c/);

  const aggregated = frames(await savedSvg(page, "Flame graph of the thread")), known = (await captions(page, tree)).map(({ caption }) => caption);
  assert.deepEqual(aggregated.slice(1).filter(({ title }) => !known.includes(title)), []);
  await press(page, "In time order");
  const ordered = frames(await savedSvg(page, "Flame graph of the thread")), calls = (all) => all.filter(({ title }) => title.startsWith("reserve_stock:")).length;
  assert.equal(ordered[0].title, aggregated[0].title);
  assert(calls(aggregated) === 1 && calls(ordered) > 1);

  await page.getByLabel("Warn if samples").fill("999");
  await page.keyboard.press("Enter");
  assert.equal(await page.locator(".alarm").count(), 0);
  await page.getByLabel("Warn if samples").fill("0");
  await page.keyboard.press("Enter");
  assert.match(await page.locator(".alarm").textContent(), /sampled runtime differs/);

  const outlines = async () => (await savedSvg(page, "Timeline of threads")).paths.filter(({ d, stroke }) => stroke && d.endsWith("z")).length;
  assert.equal(await outlines(), 0);
  await Promise.all([page.waitForResponse(/critical-path/), page.getByLabel("Critical path").check()]);
  await settled(page);
  assert.equal(await outlines(), report("threads", KIOSK, "--critical-path").critical_path.length);

  await drag(page, "Timeline of threads", { x: 600, y: 60 }, { x: 900, y: 60 });
  await page.getByRole("button", { name: /^Select these/ }).click();
  await settled(page);
  const { since, until } = await parameters(page);
  await checkTotal(page, report("top", KIOSK, "--since", since, "--until", until, "--idle"));
});

test("syscalls have their counts, histogram and calling code", async () => {
  const page = await kiosk({ view: "syscalls" }), rows = await cells(page, "Syscalls"), { syscalls } = report("syscalls", KIOSK);
  const printed = dwell("syscalls", KIOSK, "--limit", 2000).split("\n").map((line) => line.replace(/\+? +/g, " "));
  assert.deepEqual(rows.map(([name]) => name), syscalls.map(({ name }) => name));
  assert.deepEqual(rows.filter((row) => !printed.some((line) => line.startsWith([0, 1, 2, 3, 5, 6, 7].map((i) => row[i]).join(" ")))), []);

  await page.getByRole("gridcell", { name: "clock_nanosleep", exact: true }).or(page.getByRole("cell", { name: "clock_nanosleep", exact: true })).click();
  const naps = syscalls.find(({ name }) => name === "clock_nanosleep"), svg = await savedSvg(page, "Latency of clock_nanosleep");
  assert.deepEqual(svg.rects.filter(({ title }) => title).map(({ title }) => parseInt(title)), naps.histogram.map(({ count }) => count));
  assert.equal(await page.locator(".finding .what .name").first().textContent(), naps.callers[0].frames.at(-1).function);
  await page.getByRole("link", { name: "Show in the flame graph" }).first().click();
  await settled(page);
  assert.equal(await page.locator("aside h2").textContent(), naps.callers[0].frames.at(-1).function);
});

test("several recordings can be picked from, and a deadlock is named", async () => {
  const page = await open(await view(KIOSK, DEADLOCK), { list: "stuck" });
  await page.getByLabel("Recording").selectOption("deadlock.dwell");
  await settled(page);
  assert(dwell("stuck", DEADLOCK).replace(/\s+/g, " ").includes(await page.locator(".alarm").textContent()));
  assert.match(await page.getByRole("region", { name: "Where to look" }).textContent(), /pay \(\d+\) is blocked in futex for at least .*, held by \d+/);
});

test("names that hold markup stay text", async () => {
  const clerk = report("threads", KIOSK).threads.find(({ thread }) => thread === THREAD);
  const page = await kiosk({ view: "profile", show: "flat", search: "<img" });
  const checkPage = async (text) => {
    await settled(page);
    assert((await page.locator("body").textContent()).includes(text), text);
    assert.equal(await page.locator("img, body script, b:text-is('clerk')").count(), 0);
  };
  await page.locator("tbody tr").click();
  assert.equal(await page.locator("aside h2").textContent(), FUNCTION);
  await press(page, "Tree");
  await checkPage(`${FUNCTION} kiosk`);
  await press(page, "Flame graph");
  await plot(page, "Flame graph").hover(middle(frameOf(await savedSvg(page, "Flame graph"), FUNCTION)));
  assert.equal(await page.locator(".tooltip strong").textContent(), FUNCTION);

  await page.evaluate((hash) => { location.hash = hash; }, `view=threads&thread=${clerk.id}`);
  await checkPage(`${THREAD} ${clerk.tid}`);
  assert((await savedSvg(page, "Timeline of threads")).texts.includes(THREAD));

  // By name, since a thread that was sampled before it named itself would have two rows.
  await page.evaluate((hash) => { location.hash = hash; }, 'by=thread&select={thread=~"<b>.*"}');
  await checkPage("Over time");
  await plot(page, "Cost over time").click({ position: { x: 30, y: 36 } });
  await settled(page);
  const { select } = await parameters(page);
  assert.match(select, /thread="/);
  await checkTotal(page, report("top", KIOSK, "--select", select));

  await page.getByLabel("Filter", { exact: true }).fill("{<img src=x>=1}");
  await page.keyboard.press("Enter");
  await checkPage("That did not work");
  assert.match(await page.evaluate(() => {
    try {
      return document.body.innerHTML = "<i>";
    } catch (error) {
      return error.message;
    }
  }), /TrustedHTML/);
  page.troubles.splice(0);
});

test("the keyboard reaches views, frames, rows and themes", async () => {
  const page = await kiosk({}, { colorScheme: "dark" }), { nodes } = wholeTree();
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
    await settled(page);
  };
  await keys("2");
  await plot(page, "Flame graph").focus();
  await keys("ArrowDown", "ArrowDown", "ArrowDown", "Enter");
  assert.equal(await page.locator("aside h2").textContent(), nodes[1].function);
  assert((await parameters(page)).zoom);
  await keys("Escape", "/", "2");
  assert.deepEqual([(await parameters(page)).zoom, (await parameters(page)).search], [undefined, "2"]);

  await plot(page, "Flame graph").focus();
  const corner = async () => (await savedSvg(page, "Flame graph")).rects[0].fill;
  assert.equal(await corner(), "#1b1e25");
  await keys("t");
  assert.equal(await corner(), "#ffffff");

  await keys("3");
  await plot(page, "Timeline of threads").focus();
  await keys("ArrowDown", "+");
  assert.equal((await parameters(page)).thread, String(report("threads", KIOSK).threads[0].id));
  assert((await parameters(page)).span);
  await keys("ArrowLeft");
  assert(!(await savedSvg(page, "Timeline of threads")).texts.includes("clerk-1"));

  await keys("4");
  await page.getByRole("grid").focus();
  await keys("ArrowDown", "?");
  assert.equal((await parameters(page)).syscall, report("syscalls", KIOSK).syscalls[1].name);
  assert(await page.getByRole("dialog").isVisible());
});

test("nothing, a bad selection, a slow server and a lost one are each explained", async () => {
  const page = await kiosk({ select: '{comm="nobody"}' });
  for (const name of ["Overview", "Profile", "Threads", "Syscalls"]) {
    await press(page, name, "link");
    assert.match(await page.locator("main .empty").first().textContent(), /No thread matches \{comm="nobody"\}/);
  }
  await page.evaluate(() => { location.hash = "since=yesteryear&view=nothing"; });
  await settled(page);
  assert.match(await page.getByRole("alert").textContent(), /"yesteryear" is not a time; use/);

  await beginRouting(page);
  const held = new Promise((resolve) => page.route("**/api/v1/samples?*", resolve, { times: 1 }));
  await page.getByRole("button", { name: "Reset the selection" }).click();
  const route = await held;
  assert.equal(await page.locator("main[aria-busy]").count(), 1);
  await route.abort();
  await settled(page);
  assert.match(await page.getByRole("alert").textContent(), /does not answer/);
  await press(page, "Try again");
  await checkTotal(page, report("top", KIOSK));
});

test("samples that had to be merged give the same totals, and say so", async () => {
  const page = await kiosk({ view: "syscalls" }), tree = wholeTree();
  const all = await (await fetch(`${await view(KIOSK)}/api/v1/samples`)).json();
  await beginRouting(page);
  await page.route("**/api/v1/samples?*", (route) => route.continue({ url: `${route.request().url()}&limit=${all.samples.weight.split(",").length - 1}` }));
  await page.keyboard.press("r");
  await press(page, "Profile", "link");
  assert.match(await page.locator(".notes").textContent(), /too many samples to draw each/);
  await checkFlame(page, tree);
});
