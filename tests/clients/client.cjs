// Drives a server with the official TypeScript client, and prints what it saw as JSON.
// Usage: client.cjs CALLS COMMAND [ARGUMENT...], where CALLS is a JSON list of [tool, arguments].
// A COMMAND that is a URL is followed by a token.

const { Client, StreamableHTTPClientTransport } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main(calls, command, ...args) {
  const client = new Client({ name: "toolcell-tests", version: "1" });
  const requestInit = { headers: { Authorization: `Bearer ${args[0]}` } };
  await client.connect(
    command.startsWith("http://")
      ? new StreamableHTTPClientTransport(new URL(command), { requestInit })
      : new StdioClientTransport({ command, args, env: process.env }),
  );
  const progress = [];
  const onprogress = (report) => progress.push([report.progress, report.total, report.message]);
  const { tools } = await client.listTools();
  const results = [];
  for (const [name, given] of JSON.parse(calls)) {
    results.push(await client.callTool({ name, arguments: given }, { onprogress }));
  }
  const version = client.getNegotiatedProtocolVersion();
  await client.close();
  console.log(JSON.stringify({ version, tools, results, progress }));
}

main(...process.argv.slice(2));
