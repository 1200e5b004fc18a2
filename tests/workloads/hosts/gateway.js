// A service on an event loop: gateway.js PORT [BACKEND_PORT]
const { execFileSync } = require("node:child_process");
const http = require("node:http");

const paths = {
  "/hello": (done) => done(),
  "/slow": (done) => setTimeout(done, 500),
  "/child": (done) => done(execFileSync("sleep", ["0.5"])),
  "/backend": (done) => http.get(`http://127.0.0.1:${process.argv[3]}/slow`, (answer) => answer.resume().on("end", done)),
};

http.createServer((request, response) => paths[request.url](() => response.end("ok"))).listen(process.argv[2], "127.0.0.1");
