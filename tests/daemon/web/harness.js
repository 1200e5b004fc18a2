// A browser, `dwell view`, and the command line to check them against.
const assert = require("node:assert/strict");
const { execFileSync, spawn } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const readline = require("node:readline");

const ROOT = path.resolve(__dirname, "../../..");
const BUILD = path.resolve(process.env.BUILD ?? path.join(ROOT, "build"));
const OUT = path.resolve(process.env.OUT ?? path.join(BUILD, "guest-out"));
const DWELL = process.env.DWELL ?? path.join(BUILD, "tests/dwell");
const PATIENCE_MS = Number(process.env.PATIENCE_MS ?? 120_000);
const { chromium } = require(path.join(BUILD, "npm/node_modules/playwright-core"));

const tests = [], cleanups = [], pages = [], servers = new Map();
let browser = null;

const test = (name, body) => tests.push({ name, body });

function scratch() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "dwell-web-"));
  cleanups.push(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

const dwell = (...words) => execFileSync(DWELL, words.map(String), { encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" });
const report = (...words) => JSON.parse(dwell(...words, "--json"));

// Serves the files until the tests end, and returns the URL.
function view(...words) {
  async function start() {
    const server = spawn(DWELL, ["view", ...words], { stdio: ["ignore", "ignore", "pipe"] }), ended = once(server, "close");
    let log = "";
    cleanups.push(async () => {
      server.kill();
      assert.equal((await ended)[0], 0, log);
    });
    return new Promise((resolve, reject) => {
      readline.createInterface(server.stderr).on("line", (line) => {
        log += `${line}\n`;
        if (line.includes("showing")) resolve(/listening on (\S+)/.exec(log)[1]);
      });
      ended.then(() => reject(new Error(log)));
    });
  }
  if (!servers.has(words.join())) servers.set(words.join(), start());
  return servers.get(words.join());
}

async function launch() {
  const executablePath = process.env.PATH.split(":").map((folder) => path.join(folder, "chromium")).find(fs.existsSync);
  assert(executablePath, "these tests need chromium on PATH");
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"], timeout: PATIENCE_MS });
  cleanups.push(() => browser.close());
}

// Until nothing is loading and every plot is drawn.
async function settled(page) {
  await page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  await page.waitForFunction(() => document.querySelector("main") && !document.querySelector("[aria-busy], canvas:not([data-drawn])"));
}

// A page's script errors, refusals by its policy, dialogs and requests to elsewhere fail the test.
async function newPage(url, options = {}) {
  if (!browser) await launch();
  const context = await browser.newContext({ viewport: { width: 1400, height: 860 }, ...options });
  const page = await context.newPage(), troubles = [];
  pages.push({ context, troubles });
  page.troubles = troubles;
  page.setDefaultTimeout(PATIENCE_MS);
  page.on("pageerror", (error) => troubles.push(error.stack));
  page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load resource") && troubles.push(message.text()));
  page.on("dialog", (dialog) => troubles.push(`a dialog: ${dialog.message()}`) && dialog.dismiss());
  page.on("request", (request) => /^(data|blob):/.test(request.url()) || new URL(request.url()).host === new URL(url).host || troubles.push(request.url()));
  return page;
}

async function open(url, parameters = {}, options = {}) {
  const page = await newPage(url, options);
  await page.goto(`${url}#${new URLSearchParams(parameters)}`);
  await settled(page);
  return page;
}

// A page that is open already lets its next requests pass a first route, so this waits until one is caught.
async function beginRouting(page) {
  await page.route("**/is-routed", (route) => route.fulfill({ status: 204 }));
  while (await page.evaluate(async () => (await fetch("is-routed")).status !== 204));
}

const parameters = (page) => page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));

async function press(page, name, role = "button") {
  await page.getByRole(role, { name, exact: true }).click();
  await settled(page);
}

// The text of each cell of a table's body.
const cells = (page, name) => page.locator(`table[aria-label="${name}"] tr:has(td)`)
  .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));

async function downloaded(page, control) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return fs.readFileSync(await download.path());
}

async function copiedLink(page) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.getByRole("button", { name: /^Cop(y link|ied)$/ }).click();
  await page.getByRole("button", { name: "Copied" }).waitFor();
  const link = await page.evaluate(() => navigator.clipboard.readText());
  return { link, state: new URLSearchParams(new URL(link).hash.slice(1)) };
}

// Saves a plot as a user does, and reads the file back with the browser's XML parser.
async function savedSvg(page, name) {
  const text = String(await downloaded(page, page.getByRole("button", { name: `Save ${name} as SVG` })));
  const reader = await page.context().newPage();
  const svg = await reader.evaluate((source) => {
    const file = new DOMParser().parseFromString(source, "image/svg+xml"), all = (tag) => [...file.querySelectorAll(tag)];
    return {
      tags: [...new Set(all("*").map((element) => element.localName))],
      texts: all("text").map((element) => element.textContent),
      rects: all("rect").map((rect) => ({
        title: rect.textContent, fill: rect.getAttribute("fill"),
        ...Object.fromEntries(["x", "y", "width", "height"].map((key) => [key, Number(rect.getAttribute(key))])),
      })),
      paths: all("path").map((outline) => ({ d: outline.getAttribute("d"), fill: outline.getAttribute("fill"), stroke: outline.getAttribute("stroke") })),
    };
  }, text);
  await reader.close();
  assert.deepEqual(svg.tags.filter((tag) => !["svg", "rect", "title", "text", "path"].includes(tag)), []);
  return svg;
}

// The page's own formatting of each value. One test checks it against the command line's text.
const formatted = (page, name, values) => page.evaluate(async ([how, all]) => {
  const format = await import(location.protocol === "file:" ? "dwell/format.js" : "./ui/format.js");
  return all.map((value) => format[how](value));
}, [name, values]);

async function closePages() {
  const closed = pages.splice(0);
  await Promise.all(closed.map(({ context }) => context.close()));
  assert.deepEqual(closed.flatMap(({ troubles }) => troubles), []);
}

module.exports = {
  BUILD, DWELL, OUT, PATIENCE_MS, ROOT, beginRouting, cells, cleanups, closePages, copiedLink, downloaded, dwell, formatted, newPage, open, parameters,
  press, report, savedSvg, scratch, settled, test, tests, view,
};
