// Runs the official MCP conformance suite, which can't send a token, through a relay that adds one.
// Usage: conformance.cjs URL TOKEN [ARGUMENT...], where the arguments are the suite's.

const { spawn } = require("node:child_process");
const http = require("node:http");

const [url, token, ...args] = process.argv.slice(2);

const relay = http.createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${token}` };
  const onward = http.request(url, { method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  onward.on("error", () => response.destroy());
  response.on("close", () => onward.destroy());
  request.pipe(onward);
});

relay.listen(0, "127.0.0.1", () => {
  const suite = require.resolve("@modelcontextprotocol/conformance/dist/index.js");
  const own = `http://127.0.0.1:${relay.address().port}/mcp`;
  const child = spawn(process.execPath, [suite, "server", "--url", own, ...args], { stdio: "inherit" });
  child.on("exit", (code) => process.exit(code ?? 1));
});
