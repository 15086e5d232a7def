// Keeps tools away from probes. A memory test may read memory; whatever else it tries is noted and blocked.

export const PROBE_MARKER = "botcmds-probe-";
const MEMORY_TEST_MARKER = `${PROBE_MARKER}memory-`;

const OFFERED = ["read", "write", "edit", "apply_patch", "memory_*"];
const READ_ONLY = ["memory_search", "memory_get", "memory_recall"];
// These only lead to other tools, whose own calls come through the same hook.
const CATALOGUE = ["tool_search", "tool_describe"];
const MEMORY_FILE = /(?:^|[\\/])(?:MEMORY|USER|memory[\\/][\w-]+)\.md$/i;
const KEPT_SESSIONS = 8;
const KEPT_CALLS = 50;
const KEPT_CHARACTERS = 100_000;

export const isProbe = (context) => context?.sessionKey?.includes(PROBE_MARKER);
const isMemoryTest = (context) => context?.sessionKey?.includes(MEMORY_TEST_MARKER);
// Before a compaction, OpenClaw's memory flush reads a probe's messages under a key of its own.
const flushesProbe = (event, context) =>
  context.trigger === "memory" &&
  event.messages?.some((m) => (m.provenance?.sourceSessionKey ?? m.__openclaw?.runId)?.includes?.(PROBE_MARKER));

/** What `before_prompt_build` answers for a probe's turn. Undefined for any other. */
export function probeTools(event, context) {
  if (!isProbe(context) && !flushesProbe(event, context)) return undefined;
  return { toolsAllow: isMemoryTest(context) && context.trigger !== "memory" ? OFFERED : [] };
}

function onlyReads({ toolName, params }) {
  if (toolName === "read") return MEMORY_FILE.test(params?.path ?? params?.file_path);
  if (toolName === "tool_call") return READ_ONLY.includes(String(params?.id).split(":").at(-1));
  return READ_ONLY.includes(toolName) || CATALOGUE.includes(toolName);
}

function note(calls, sessionKey, call) {
  if (!calls.has(sessionKey)) calls.set(sessionKey, []);
  if (calls.size > KEPT_SESSIONS) calls.delete(calls.keys().next().value);
  if (calls.get(sessionKey).length < KEPT_CALLS) calls.get(sessionKey).push(call);
}

/** `calls` maps a memory test's session key to what its model has tried. */
export function watchProbes(api, calls) {
  api.on(
    "before_tool_call",
    (event, context) => {
      if (!isProbe(context)) return undefined;
      if (!isMemoryTest(context)) return { block: true, blockReason: "Tools are off in a probe." };
      const blocked = !onlyReads(event);
      note(calls, context.sessionKey, { tool: event.toolName, params: event.params, blocked });
      return blocked ? { block: true, blockReason: "Noted. Do not try again: just answer." } : undefined;
    },
    { priority: Number.MAX_SAFE_INTEGER },
  );

  api.on("after_tool_call", (event, context) => {
    if (!isMemoryTest(context) || !onlyReads(event)) return;
    const result = (event.result?.content ?? []).map((part) => part.text ?? "").join("\n").slice(0, KEPT_CHARACTERS);
    note(calls, context.sessionKey, { tool: event.toolName, result });
  });

  api.registerGatewayMethod("botcmds.probe.calls", ({ params, respond }) => {
    respond(true, { calls: calls.get(params.sessionKey) ?? [] });
    calls.delete(params.sessionKey);
  });
}
