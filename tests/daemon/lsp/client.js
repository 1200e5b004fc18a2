// Runs `dwell lsp` through Microsoft's library: client.js FOLDER COMMAND...
// Each line of input is a call, and gets a line of JSON with its result.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const path = require("node:path");
const readline = require("node:readline");
const { pathToFileURL } = require("node:url");

const lsp = require(path.resolve(process.env.BUILD ?? "build", "npm/node_modules/vscode-languageserver-protocol/node"));

async function main([folder, command, ...words]) {
  const server = spawn(command, words, { stdio: ["pipe", "pipe", "inherit"] }), ended = once(server, "close"), heard = [];
  const connection = lsp.createProtocolConnection(new lsp.StreamMessageReader(server.stdout), new lsp.StreamMessageWriter(server.stdin));
  for (const type of [lsp.PublishDiagnosticsNotification.type, lsp.ShowMessageNotification.type]) {
    connection.onNotification(type, (parameters) => heard.push([type.method, parameters]));
  }
  connection.onRequest(lsp.CodeLensRefreshRequest.type, () => { heard.push([lsp.CodeLensRefreshRequest.method, null]); });
  connection.listen();
  const { capabilities } = await connection.sendRequest(lsp.InitializeRequest.type, {
    processId: process.pid, rootUri: null, workspaceFolders: [{ name: "work", uri: pathToFileURL(folder).href }],
    capabilities: { workspace: { codeLens: { refreshSupport: true } } },
  });
  await connection.sendNotification(lsp.InitializedNotification.type, {});
  console.log(JSON.stringify(capabilities));

  for await (const line of readline.createInterface(process.stdin)) {
    const [method, parameters] = JSON.parse(line);
    const result = method === "heard" ? heard.splice(0) : /did[A-Z]/.test(method) ? await connection.sendNotification(method, parameters) :
      await connection.sendRequest(method, parameters).catch(({ code }) => ({ code }));
    console.log(JSON.stringify(result ?? null));
  }
  await connection.sendRequest(lsp.ShutdownRequest.type);
  await connection.sendNotification(lsp.ExitNotification.type);
  [process.exitCode] = await ended;
  connection.dispose();
}

main(process.argv.slice(2));
