// Every view of a running daemon, which is in a guest behind a forwarded port.
// pytest: slow
// pytest: boots_guest
const assert = require("node:assert/strict");
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const path = require("node:path");
const readline = require("node:readline");
const { FUNCTION, THREAD, checkFlame, checkRanking, checkTimeline, checkTotal } = require("./checks.js");
const { BUILD, OUT, ROOT, cells, cleanups, copiedLink, formatted, open, parameters, press, report, settled, test } = require("./harness.js");

const KIOSK = '{comm="kiosk"}';
let started = null;

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}

async function startGuest() {
  const port = await freePort(), out = path.join(OUT, "web");
  fs.rmSync(out, { recursive: true, force: true });
  const guest = spawn(path.join(ROOT, "tests/guest"), ["-p", port, "-t", 1500, "--", path.join(__dirname, "host"), BUILD],
    { env: { ...process.env, OUT: out }, stdio: ["ignore", "pipe", "inherit"] });
  const ended = once(guest, "close");
  let log = "";
  cleanups.push(async () => {
    fs.writeFileSync(path.join(out, "stop"), "");
    assert.equal((await ended)[0], 0, log);
  });
  return new Promise((resolve, reject) => {
    readline.createInterface(guest.stdout).on("line", (line) => {
      log += `${line}\n`;
      if (line === "the kiosk has closed") resolve(`http://127.0.0.1:${port}`);
    });
    ended.then(() => reject(new Error(log)));
  });
}

const daemon = () => started ??= startGuest();

// The daemon's "last minutes" move on, but a link that is copied names the window that was shown.
async function shownWindow(page) {
  const { link, state } = await copiedLink(page);
  return { link, range: ["--since", state.get("since"), "--until", state.get("until")] };
}

// A window that has just ended still gains the waits that were young at its end. It never loses any, so
// a page that was loaded between two equal answers must equal them. Returns that answer.
async function loadSettled(page, link, ask, gist = ({ total }) => total) {
  for (let tries = 0; tries < 10; tries++) {
    const before = ask();
    await page.goto(link);
    await page.reload();
    await settled(page);
    if (gist(ask()) === gist(before)) return before;
  }
  throw new Error("the window keeps changing");
}

test("a daemon's overview is of the whole host, and a link to it holds still", async () => {
  const url = await daemon(), page = await open(url, { paused: 1 }), { link, range } = await shownWindow(page);
  assert.equal(await page.getByLabel("Time", { exact: true }).textContent(), "Last 5 minutes");
  const [response] = await Promise.all([page.waitForResponse(/\/api\/v1\/rank\b/), press(page, "Refresh")]);
  const latest = await response.json(), moved = (await shownWindow(page)).range;
  await checkRanking(page, latest);
  assert.deepEqual([moved[1], moved[3]].map(Date.parse), [latest.window.start, latest.window.end].map(Date.parse));
  assert(moved[3] > range[3]);

  const ranking = await loadSettled(page, link, () => report("rank", url, ...range));
  await checkTotal(page, ranking);
  await checkRanking(page, ranking);

  await press(page, "Stuck");
  assert.match(await page.locator(".alarm").textContent(), /^Deadlock: thread \d+ waits for a mutex held by/);
});

test("a daemon's profile and threads are those of the command line", async () => {
  const url = await daemon(), page = await open(url, { view: "profile", since: "1h", select: KIOSK, paused: 1 });
  const { link, range } = await shownWindow(page), words = [url, ...range, "--select", KIOSK];
  await page.goto(link);
  await settled(page);
  await checkFlame(page, report("tree", ...words, "--limit", 1000000));

  await press(page, "Flat");
  const { own } = report("top", ...words).functions.find((row) => row.function === FUNCTION);
  const [cost] = (await cells(page, "Functions")).find((row) => row[4] === `${FUNCTION} kiosk`);
  assert(cost.startsWith(`${(await formatted(page, "duration", [own]))[0]} `), cost);

  await press(page, "Threads", "link");
  const { threads } = report("threads", ...words);
  assert(threads.some(({ thread }) => thread === THREAD));
  await checkTimeline(page, threads);
  assert.equal(await page.locator("img, b:text-is('clerk')").count(), 0);
});

test("a daemon counts syscalls when the page asks it to", async () => {
  const url = await daemon(), page = await open(url, { view: "syscalls", paused: 1 });
  await press(page, "Count the next 10 s");
  await page.getByText("Counted exactly").waitFor();
  const { since, until } = await parameters(page), ask = () => report("syscalls", url, "--since", since, "--until", until);
  const { syscalls } = await loadSettled(page, page.url(), ask, (answer) => answer.syscalls.map(({ name }) => name).join());
  const counts = await formatted(page, "count", syscalls.map(({ count }) => count));
  assert(syscalls.find(({ name }) => name === "execve").count > 0);
  assert.deepEqual((await cells(page, "Syscalls")).map((row) => row.slice(0, 2)), syscalls.map(({ name }, i) => [name, counts[i]]));
});
