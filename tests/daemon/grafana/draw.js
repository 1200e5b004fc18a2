// Draws a flame graph with Grafana's own component: draw.js PICTURE.png <ROWS
//
// ROWS is a JSON list of {level, label, value, self}, depth first. The last line of output is the bars
// that the component labelled, as a JSON list of {text, x, y, width}, in pixels.
const fs = require("node:fs");
const Module = require("node:module");
const { createCanvas, Path2D } = require("@napi-rs/canvas");
const { JSDOM } = require("jsdom");

const WIDTH = 1400;
const HEIGHT = 900;
const canvas = createCanvas(WIDTH, HEIGHT);
const bars = [];

// The component outlines a bar, and then writes its text.
function recordingContext() {
  const context = canvas.getContext("2d");
  const watch = (name, see) => {
    const draw = context[name].bind(context);
    context[name] = (...values) => (see(...values), draw(...values));
  };
  let rectangle, bar;
  watch("rect", (x, y, width) => (rectangle = { x, y, width }));
  watch("stroke", () => (bar = rectangle));
  watch("fillText", (text) => bars.push({ text, ...bar }));
  watch("clearRect", () => (bars.length = 0));
  return context;
}

// jsdom has neither layout nor drawing.
function openPage() {
  const { window } = new JSDOM("<!doctype html><div></div>", { url: "http://localhost/", pretendToBeVisual: true });
  const context = recordingContext();
  window.HTMLCanvasElement.prototype.getContext = () => context;
  window.matchMedia = () => ({ matches: false, addEventListener() {}, removeEventListener() {} });
  window.Path2D = Path2D;
  window.ResizeObserver = class {
    constructor(notify) {
      this.observe = (target) => notify([{ target, contentRect: { width: WIDTH, height: HEIGHT } }]);
      this.disconnect = this.unobserve = () => {};
    }
  };
  for (const name of Object.getOwnPropertyNames(window)) {
    if (!(name in globalThis)) globalThis[name] = window[name];
  }
  // jsdom takes only its own events, and Node.js has classes of the same names.
  Object.assign(globalThis, { Event: window.Event, CustomEvent: window.CustomEvent });
  globalThis.IS_REACT_ACT_ENVIRONMENT = true;
  return window;
}

// Style sheets are for a bundler. The assistant is a button above the graph, and needs a Grafana.
function skipUnneeded() {
  const load = Module.prototype.require;
  Module.prototype.require = function (name) {
    return name.endsWith(".css") || name === "@grafana/assistant" ? {} : load.call(this, name);
  };
}

async function main() {
  const window = openPage();
  skipUnneeded();
  const { act, createElement } = require("react");
  const { createRoot } = require("react-dom/client");
  const { createDataFrame, createTheme } = require("@grafana/data");
  const { FlameGraph, checkFields } = require("@grafana/flamegraph");

  const rows = JSON.parse(fs.readFileSync(0, "utf8"));
  const column = (name, config) => ({ name, config, values: rows.map((row) => row[name]) });
  const data = createDataFrame({
    fields: [column("level"), column("label"), column("value", { unit: "ns" }), column("self", { unit: "ns" })],
  });
  if (checkFields(data)) throw new Error(JSON.stringify(checkFields(data)));

  const theme = createTheme();
  const root = createRoot(window.document.querySelector("div"));
  await act(async () => root.render(createElement(FlameGraph, {
    data,
    getTheme: () => theme,
    showFlameGraphOnly: true,
    disableCollapsing: true,
  })));
  fs.writeFileSync(process.argv[2], canvas.toBuffer("image/png"));
  console.log(JSON.stringify(bars));
  await act(async () => root.unmount());
  window.close();
}

main();
