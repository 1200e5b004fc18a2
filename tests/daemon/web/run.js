// Runs a file's tests for tests/plugins/browser_tests.py: run.js FILE FD
// Each line of input names a test, and its errors go to FD as a line of JSON. So do those of the end.
const fs = require("node:fs");
const readline = require("node:readline");
const { cleanups, closePages, tests } = require("./harness.js");

// Takes every step, even after an error.
async function answer(fd, steps) {
  const errors = [];
  for (const step of steps) await Promise.resolve().then(step).catch((error) => errors.push(String(error.stack).slice(0, 4000)));
  fs.writeFileSync(fd, `${JSON.stringify(errors)}\n`);
}

async function main(file, fd) {
  require(file);
  for await (const name of readline.createInterface(process.stdin)) await answer(fd, [tests.find((test) => test.name === name).body, closePages]);
  await answer(fd, cleanups.reverse());
}

main(process.argv[2], Number(process.argv[3]));
