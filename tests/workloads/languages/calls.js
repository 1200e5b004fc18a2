// Spends its time entering and leaving small functions and builtins, where frames are half made.
function leafCall(value) {
  return (value * 31 + 1) % 1000003;
}

function viaBuiltin(value) {
  return [value, value + 1].map(leafCall).length + String(value).length;
}

function middleCall(rounds) {
  let sum = 0;
  for (let i = 0; i < rounds; i++) {
    sum = leafCall(sum);
    if (i % 16 === 0) sum += viaBuiltin(sum);
  }
  return sum;
}

function outerLoop() {
  for (let round = 0; ; round++) {
    middleCall(2000);
    if (round === 30) require("fs").writeSync(1, "ready\n");
  }
}

outerLoop();
