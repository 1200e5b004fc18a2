// A real Connect client: connect.js DESCRIPTOR_SET URL [AUTHORIZATION]
//
// Prints the service's schema. Then for each line of input, [method, request], it makes the call
// in protobuf and in JSON, and prints both outcomes. All of these are lines of JSON.
const fs = require("node:fs");
const readline = require("node:readline");
const { createFileRegistry, fromBinary, fromJson, toJson, ScalarType } = require("@bufbuild/protobuf");
const { FileDescriptorSetSchema } = require("@bufbuild/protobuf/wkt");
const { Code, ConnectError, createClient } = require("@connectrpc/connect");
const { createConnectTransport } = require("@connectrpc/connect-node");

const [descriptors, baseUrl, authorization] = process.argv.slice(2);
const registry = createFileRegistry(fromBinary(FileDescriptorSetSchema, fs.readFileSync(descriptors)));
const service = registry.getService("querier.v1.QuerierService");
const clients = [true, false].map((useBinaryFormat) =>
  createClient(service, createConnectTransport({
    baseUrl,
    httpVersion: "1.1",
    useBinaryFormat,
    jsonOptions: { ignoreUnknownFields: false },
  })));

function describe(message) {
  return message.fields.map((field) => {
    const type = field.message ? `{${describe(field.message)}}`
      : field.enum ? "enum" : ScalarType[field.scalar].toLowerCase();
    return `${field.number} ${field.name}:${type}${field.fieldKind === "list" ? "*" : ""}`;
  }).join(", ");
}

async function call(client, method, request) {
  const message = fromJson(method.input, request);
  const headers = authorization ? { authorization } : {};
  try {
    return { reply: toJson(method.output, await client[method.localName](message, { headers })) };
  } catch (error) {
    if (!(error instanceof ConnectError)) throw error;
    return { code: Code[error.code], message: error.rawMessage };
  }
}

async function main() {
  const schema = service.methods.map((m) => [m.name, [describe(m.input), describe(m.output)]]);
  console.log(JSON.stringify(Object.fromEntries(schema)));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [name, request] = JSON.parse(line);
    const method = service.methods.find((known) => known.name === name);
    console.log(JSON.stringify(await Promise.all(clients.map((c) => call(c, method, request)))));
  }
}

main();
