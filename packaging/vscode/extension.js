// Starts `dwell lsp`, and again whenever its settings change.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

/** @type {LanguageClient | undefined} */
let client;
/** Changes are made one after another. */
let settled = Promise.resolve();

async function stop() {
  const running = client;
  client = undefined;
  if (running?.isRunning()) await running.stop();
}

async function restart() {
  const settings = vscode.workspace.getConfiguration("dwell"), source = settings.get("source", "");
  await stop();
  if (!source) return;
  client = new LanguageClient("dwell", {
    command: settings.get("program", "dwell"),
    args: ["lsp", ...settings.get("arguments", []), "--", source],
    options: { cwd: vscode.workspace.workspaceFolders?.[0].uri.fsPath },
  }, { documentSelector: [{ scheme: "file" }] });
  await client.start();
}

/** The client shows its own errors. @param {() => Promise<void>} change */
const queue = (change) => settled = settled.then(change).catch(() => {});

/** @param {vscode.ExtensionContext} context */
exports.activate = (context) => {
  context.subscriptions.push(vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("dwell") && queue(restart)));
  return queue(restart);
};

exports.deactivate = () => queue(stop);
