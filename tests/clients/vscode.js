// Opens a line in VS Code, and prints what the editor then shows, as JSON: vscode.js URL FILE:LINE
const { execFileSync } = require("node:child_process");
const path = require("node:path");

const { chromium } = require(path.resolve(process.env.BUILD ?? "build", "npm/node_modules/playwright-core"));

// Not innerText, which is empty for an element that the editor has just replaced.
const textOf = async (locator) => (await locator.first().textContent()).replaceAll("\u00a0", " ");

async function look(page, url, place) {
  await page.goto(url);
  await page.getByRole("treeitem", { name: "app.dwell" }).waitFor();
  await page.keyboard.press("Control+p");
  await page.locator(".quick-input-box input").fill(place);
  await page.locator(".quick-input-list .monaco-list-row", { hasText: "fft.c" }).first().click();
  const line = await textOf(page.locator(".view-line", { hasText: /mirror\s\+=.*%\s\(/ }));
  const lenses = await textOf(page.locator(".codelens-decoration", { hasText: "own" }));
  await page.keyboard.press("Control+Shift+m");
  const finding = await textOf(page.locator(".markers-panel .marker-message-details-container", { hasText: /^1\. / }));
  return { line, lenses, finding };
}

async function main(url, place) {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"] });
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  page.setDefaultTimeout(90_000);
  try {
    console.log(JSON.stringify(await look(page, url, place)));
  } finally {
    if (process.env.OUT) await page.screenshot({ path: path.join(process.env.OUT, "vscode.png") });
    await browser.close();
  }
}

main(...process.argv.slice(2));
