// The same program as Store.java, store.rb and store.php. See tests/support/stores.py.
const fs = require("node:fs");
const v8 = require("node:v8");
const vm = require("node:vm");
const { Worker, isMainThread } = require("node:worker_threads");

const never = new Int32Array(new SharedArrayBuffer(4));
const now = () => Number(process.hrtime.bigint());
let sink = 0;

function weigh(item) {
  return item * 31 % 1000003;
}

function price(ms) {
  for (const end = now() + ms * 1e6; now() < end;) {
    for (let i = 0; i < 500; i++) sink = weigh(sink + i); // calls weigh
  }
}

function compare(a, b) {
  for (let i = 0; i < 50; i++) sink = weigh(sink + i);
  return weigh(a * a) - weigh(b * b);
}

function arrange(ms) {
  for (const end = now() + ms * 1e6; now() < end;) {
    Array.from({ length: 20 }, (_, i) => sink % 1000 + i).sort(compare);
  }
}

function rest(ms, tell) {
  return tell?.(), Atomics.wait(never, 0, 0, ms); // sleeps
}

function serve(spent) {
  const start = now();
  price(12); // calls price
  const priced = now();
  arrange(4);
  const arranged = now();
  rest(4);
  spent[0] += priced - start;
  spent[1] += arranged - priced;
  spent[2] += now() - arranged;
}

// As V8 has them, outermost first.
function printStack() {
  Error.stackTraceLimit = Infinity;
  Error.prepareStackTrace = (_, frames) => frames.slice(1).reverse().map((frame) => [frame.getFunctionName(), frame.getLineNumber()]);
  fs.writeSync(1, `ready ${JSON.stringify(new Error().stack)}\n`);
}

function doze() {
  rest(Infinity, printStack);
}

function timed(seconds) {
  const spent = [0, 0, 0];
  for (let i = 0; i < 30; i++) serve([0, 0, 0]);
  fs.writeSync(1, "ready\n");
  fs.readSync(0, Buffer.alloc(1));
  for (let i = 0; i < 50 * seconds; i++) serve(spent);
  fs.writeSync(1, `${JSON.stringify(spent)}\n`);
  fs.readSync(0, Buffer.alloc(1));
}

const slots = [function slot0(made) { made(); }, function slot1(made) { made(); }, function slot2(made) { made(); }];

function churn() {
  v8.setFlagsFromString("--expose-gc");
  const collect = vm.runInNewContext("gc");
  fs.writeSync(1, "ready\n");
  for (let n = 0; ; n++) {
    const name = `made${String(n % 100000).padStart(5, "0")}`;
    const made = vm.runInThisContext(`(function ${name}() { for (const end = Date.now() + 8; Date.now() < end;); })`);
    // Some stay for long enough to be named.
    for (let i = n % 5 ? 1 : 20; i > 0; i--) slots[n % 3](made);
    collect();
  }
}

function main([mode, seconds]) {
  if (mode === "churn") churn();
  if (mode === "timed") return timed(Number(seconds));
  new Worker(__filename).on("online", () => {
    for (;;) serve([0, 0, 0]);
  });
}

if (isMainThread) main(process.argv.slice(2));
else doze();
