// The bridge: carries commands and turn events to botcmds, and keeps tools away from its probes.

import { readFileSync, realpathSync, unwatchFile, watchFile } from "node:fs";
import path from "node:path";

import { Inbox } from "./inbox.js";
import { Link, Overdue } from "./link.js";

const ID = "botcmds";
const PROBE_MARKER = "botcmds-probe-";
const NOT_RUNNING = "botcmds is not running.\nbotcmds 未运行。";
const TURN_TIMEOUT_MS = 1500;
const CLAIM_TIMEOUT_MS = 3000;
const COMMAND_TIMEOUT_MS = 20_000;
// Far beyond what botcmds accepts as a command, and within what it accepts as a request.
const MAX_TEXT_LENGTH = 64 * 1024;

const clip = (text) => text?.slice(0, MAX_TEXT_LENGTH).toWellFormed();
const isProbe = (context) => context?.sessionKey?.includes(PROBE_MARKER);
// Before a compaction, OpenClaw's memory flush reads a probe's messages under a key of its own.
const flushesProbe = (event, context) =>
  context.trigger === "memory" &&
  event.messages?.some((m) => (m.provenance?.sourceSessionKey ?? m.__openclaw?.runId)?.includes?.(PROBE_MARKER));

// OpenClaw loads a plugin several times in one process, and gives different hooks to different copies.
function sharedState(folder, revision) {
  return (globalThis[Symbol.for(`${ID} ${revision} ${folder}`)] ??= {
    link: new Link(path.join(folder, "..", "botcmds.endpoint.json")),
    inbox: new Inbox(),
    sessionEnds: Promise.resolve(),
  });
}

function carryCommands(api, setup, { link, inbox }) {
  const [maybeOurs, surelyOurs] = [setup.maybeOurs, setup.surelyOurs].map((source) => {
    const pattern = new RegExp(source, "iu");
    return (text = "") => pattern.test(text.slice(0, 500).normalize("NFKC").replace(/\p{Cf}/gu, ""));
  });

  // Asking first has no effect, so "not running" is never followed by a command that took effect late.
  async function answer(message, isSure) {
    try {
      const question = { text: message.text };
      const claim = await (isSure
        ? link.call("/claim", question, CLAIM_TIMEOUT_MS)
        : link.tryCall("/claim", question, TURN_TIMEOUT_MS));
      if (!claim?.ours) return undefined;
    } catch {
      return NOT_RUNNING;
    }
    try {
      return (await link.call("/command", { message }, COMMAND_TIMEOUT_MS)).text;
    } catch (error) {
      api.logger.warn(`${ID}: ${error.message}`);
      return error instanceof Overdue ? "" : NOT_RUNNING;
    }
  }

  api.on("message_received", (event, context) => {
    inbox.received(event, context, maybeOurs(event.content) ? clip(event.content) : undefined);
  });

  // A release without this hook logs a warning and goes on.
  api.on("before_dispatch", async (event, context) => {
    const message = inbox.dispatched(event, context);
    if (!maybeOurs(event.content)) return undefined;
    const said = { text: clip(event.content), quoted: clip(event.replyToBody) };
    const text = await answer({ ...message, ...said, command: undefined }, surelyOurs(event.content));
    if (text === undefined) return undefined;
    message.command = undefined;
    return { handled: true, text };
  });

  for (const { name, description } of setup.commands) {
    api.registerCommand({
      name,
      description,
      acceptsArgs: true,
      requireAuth: false,
      async handler(context) {
        const said = { text: clip(context.commandBody), registered: true };
        const text = await answer({ ...inbox.invoked(context), ...said }, true);
        return text ? { text } : { suppressReply: true };
      },
    });
  }
}

function carryTurns(api, state) {
  const { link, inbox } = state;

  api.on("session_end", (event, context) => {
    const sessionKey = event.sessionKey ?? context?.sessionKey;
    if (!sessionKey || isProbe({ sessionKey })) return;
    const ended = link.tryCall("/session-end", { sessionKey, at: Date.now(), event }, TURN_TIMEOUT_MS);
    state.sessionEnds = state.sessionEnds.then(() => ended);
  });

  api.on("before_prompt_build", async (event, context) => {
    if (isProbe(context) || flushesProbe(event, context)) return { toolsAllow: [] };
    if (!context.sessionKey) return undefined;
    await state.sessionEnds;
    const turn = { sessionKey: context.sessionKey, message: inbox.behindTurn(context) };
    const notes = await link.tryCall("/notes", turn, TURN_TIMEOUT_MS);
    return notes?.text ? { appendSystemContext: notes.text } : undefined;
  });
}

function guardProbes(api, setup) {
  api.on(
    "before_tool_call",
    (_event, context) => (isProbe(context) ? { block: true, blockReason: "Tools are off in a probe." } : undefined),
    { priority: Number.MAX_SAFE_INTEGER },
  );

  api.registerGatewayMethod(`${ID}.guard`, ({ respond }) => {
    // OpenClaw drops a hook that it does not permit without telling the plugin.
    const hooks = api.config?.plugins?.entries?.[ID]?.hooks ?? {};
    const needsAccess = releaseOf(api)?.localeCompare(setup.conversationAccessSince, "en", { numeric: true }) >= 0;
    const missing =
      (hooks.allowPromptInjection === false && "allowPromptInjection") ||
      (needsAccess && hooks.allowConversationAccess !== true && "allowConversationAccess");
    if (missing) {
      const message = `plugins.entries.${ID}.hooks.${missing} is not true`;
      respond(false, undefined, { code: "INVALID_REQUEST", message });
    } else {
      respond(true, { guarded: true, marker: PROBE_MARKER, revision: setup.revision });
    }
  });
}

// Older releases tell a plugin that their version is "unknown".
function releaseOf(api) {
  if (/^\d/.test(api.runtime.version)) return api.runtime.version;
  for (const folder of ["..", "../.."]) {
    try {
      const manifest = JSON.parse(readFileSync(path.join(realpathSync(process.argv[1]), folder, "package.json")));
      if (manifest.name === "openclaw") return manifest.version;
    } catch {
      continue;
    }
  }
  return undefined;
}

// Only the gateway starts services. A terminal that loads plugins may be in another time zone.
function introduceGateway(api, { link }) {
  const greet = () => link.tryCall("/hello", {}, TURN_TIMEOUT_MS);
  api.registerService({
    id: ID,
    start() {
      link.gateway = { version: releaseOf(api), zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
      watchFile(link.endpointFile, { interval: 1000, persistent: false }, greet);
      greet();
    },
    stop() {
      unwatchFile(link.endpointFile, greet);
    },
  });
}

export default {
  id: ID,
  register(api) {
    // This module may be running from a temporary copy; `api.source` is where it was installed.
    const folder = path.dirname(api.source);
    const setup = JSON.parse(readFileSync(path.join(folder, "setup.json"), "utf8"));
    const state = sharedState(folder, setup.revision);
    guardProbes(api, setup);
    carryTurns(api, state);
    carryCommands(api, setup, state);
    introduceGateway(api, state);
  },
};
