// Runs the web UI's tests, and prints a TAP line for each: run.js [FILE.js]... [PART OF A NAME]...
// By default the files are test_*.js, which use the recordings that the guest's tests saved in $OUT.
const fs = require("node:fs");
const { cleanups, closePages, tests } = require("./harness.js");

// Takes every step, and returns the errors.
async function attempt(steps) {
  const errors = [];
  for (const step of steps) await Promise.resolve().then(step).catch((error) => errors.push(error));
  return errors;
}

function announce(title, errors) {
  console.log(`${errors.length ? "not ok" : "ok"} ${title}`);
  for (const error of errors) console.log(String(error.stack).slice(0, 4000).replace(/^/gm, "#   "));
  if (errors.length) process.exitCode = 1;
}

async function main(words) {
  const files = words.filter((word) => word.endsWith(".js")), parts = words.filter((word) => !files.includes(word));
  for (const file of files.length ? files : fs.readdirSync(__dirname).filter((name) => /^test_.*\.js$/.test(name))) require(`./${file}`);
  for (const { name, body } of tests) {
    if (parts.length && !parts.some((part) => name.includes(part))) continue;
    const start = Date.now(), errors = await attempt([body, closePages]);
    announce(`web: ${name} (${((Date.now() - start) / 1000).toFixed(1)} s)`, errors);
  }
  const errors = await attempt(cleanups.reverse());
  if (errors.length) announce("the browser and the servers stop cleanly", errors);
}

main(process.argv.slice(2));
