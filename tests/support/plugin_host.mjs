// Loads the installed plugin without OpenClaw. Each input line is a list of [hook, event, context] to run in turn.

import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const source = process.argv[2];
const hooks = {};
const ignore = () => {};
(await import(pathToFileURL(source))).default.register({
  source,
  runtime: { version: "2026.9.6" },
  logger: { warn: ignore },
  on: (name, handler) => (hooks[name] = handler),
  registerCommand: ignore,
  registerGatewayMethod: ignore,
  registerService: (service) => service.start(),
});

for await (const line of createInterface({ input: process.stdin })) {
  const began = performance.now();
  let result;
  for (const [name, event, context] of JSON.parse(line)) result = await hooks[name](event, context);
  console.log(JSON.stringify({ result: result ?? null, ms: performance.now() - began }));
}
