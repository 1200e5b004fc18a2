// Runs the web UI's tests, and prints a TAP line for each: run.js [FILE [PART OF A NAME]]
// By default the files are test_*.js, which use the recordings that the guest's tests saved in $OUT.
const fs = require("node:fs");
const { cleanups, closePages, tests } = require("./harness.js");

async function attempt(name, steps, isQuiet = false) {
  const start = Date.now(), errors = [];
  for (const step of steps) await Promise.resolve().then(step).catch((error) => errors.push(error));
  if (errors.length || !isQuiet) console.log(`${errors.length ? "not ok" : "ok"} web: ${name} (${((Date.now() - start) / 1000).toFixed(1)} s)`);
  for (const error of errors) console.log(String(error.stack).slice(0, 4000).replace(/^/gm, "#   "));
  if (errors.length) process.exitCode = 1;
}

async function main(file, part = "") {
  for (const each of file ? [file] : fs.readdirSync(__dirname).filter((name) => /^test_.*\.js$/.test(name))) require(`./${each}`);
  for (const { name, body } of tests) if (name.includes(part)) await attempt(name, [body, closePages]);
  await attempt("everything stops cleanly", cleanups.reverse(), true);
}

main(...process.argv.slice(2));
