// Relays between a test and the official MCP client, a JSON line each way.
// Usage: node client.mjs URL TOKEN
// The first line out describes the server. Each line in is a tool's {name, arguments}.
import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { Tiktoken } from "js-tiktoken/lite";
import ranks from "js-tiktoken/ranks/cl100k_base";

const [url, token] = process.argv.slice(2);
const tokenizer = new Tiktoken(ranks);
const say = (value) => console.log(JSON.stringify(value));

const client = new Client({ name: "parley-test", version: "1" });
const headers = { Authorization: `Bearer ${token}` };
await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
say({ instructions: client.getInstructions(), tools: (await client.listTools()).tools });

for await (const line of createInterface({ input: process.stdin })) {
  const { content, isError } = await client.callTool(JSON.parse(line));
  const text = content.map((part) => part.text).join("\n");
  say({ text, isError, tokens: tokenizer.encode(text, [], []).length });
}
await client.close();
