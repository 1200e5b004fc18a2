// For all our JavaScript.
const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  {
    rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" },
  },
  { files: ["tests/**/*.js", "packaging/**/*.js"], languageOptions: { sourceType: "commonjs", globals: globals.node } },
  // These tests hand functions to the browser.
  { files: ["daemon/web/*.js", "tests/daemon/web/*.js", "tests/bench/*.js"], languageOptions: { globals: globals.browser } },
  {
    files: ["daemon/web/*.js"],
    rules: {
      "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML"]
        .map((property) => ({ property, message: "Build it with el(), so that text stays text." }))],
    },
  },
];
