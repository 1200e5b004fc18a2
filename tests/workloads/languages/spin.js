// Keeps one function hot, and a regular expression in it.
function innerLoop(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) sum = (sum * 31 + i) % 1000003;
  return sum + /(a|b)+c/.test("ab".repeat(400));
}

function outerLoop() {
  for (let round = 0; ; round++) {
    innerLoop(200000);
    if (round !== 30) continue;
    // V8 writes its jitdump through a buffer, which other code has to fill.
    for (let i = 0; i < 50; i++) new RegExp(`x{${i}}y`).test("x".repeat(2000));
    require("fs").writeSync(1, "ready\n");
  }
}

outerLoop();
