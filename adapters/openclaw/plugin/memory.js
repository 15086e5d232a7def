// Changes MEMORY.md for botcmds with OpenClaw's own file tools, because OpenClaw stops trusting a file
// that changed in any other way. Those tools leave an untrusted file untrusted.

import { createHash, randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";
import path from "node:path";

const NAMES = ["MEMORY.md", "memory.md"];

async function hashOf(file) {
  const content = await readFile(file).catch((error) => (error.code === "ENOENT" ? "" : Promise.reject(error)));
  return createHash("sha256").update(content).digest("hex");
}

/** Resolves to false if the file is no longer what botcmds read. */
async function change(api, { agentId, path: file, sha256, content, oldText, newText }) {
  if (!NAMES.includes(path.basename(file))) throw new Error("That is no memory file");
  const { createOpenClawCodingTools } = await import("openclaw/plugin-sdk/agent-harness");
  const [name, change] = content === undefined ? ["edit", { edits: [{ oldText, newText }] }] : ["write", { content }];
  const tool = createOpenClawCodingTools({
    config: api.runtime.config?.current?.() ?? api.config,
    workspaceDir: path.dirname(file),
    agentId,
    sessionKey: `agent:${agentId}:main`,
    senderIsOwner: true,
  }).find((each) => each.name === name);
  if (!tool) throw new Error(`OpenClaw's config denies the ${name} tool`);
  if ((await hashOf(file)) !== sha256) return false;
  let failure;
  await tool.execute(`botcmds-${randomUUID()}`, { path: file, ...change }).catch((error) => (failure = error));
  if ((await hashOf(file)) === sha256) throw new Error(`The ${name} tool changed nothing`, { cause: failure });
  return !failure;
}

export function lendFileTools(api) {
  api.registerGatewayMethod("botcmds.memory.edit", async ({ params, respond }) => {
    try {
      respond(true, { changed: await change(api, params) });
    } catch (error) {
      // The cause may quote the file, so only its code goes on to botcmds' log.
      const message = [error.message, error.cause?.code].filter(Boolean).join(": ");
      respond(false, undefined, { code: "UNAVAILABLE", message });
    }
  });
}
