// The bridge: carries commands and turn events to botcmds, and keeps tools away from its probes.

import { readFileSync, realpathSync, unwatchFile, watchFile } from "node:fs";
import path from "node:path";

import { carryCommands } from "./commands.js";
import { Inbox } from "./inbox.js";
import { Link, TURN_TIMEOUT_MS } from "./link.js";
import { lendFileTools } from "./memory.js";
import { publishedNotes } from "./notes.js";
import { PROBE_MARKER, isProbe, probeTools, watchProbes } from "./probes.js";

const ID = "botcmds";
const MAX_ASKED_CHARACTERS = 100_000;

// OpenClaw loads a plugin several times in one process, and gives different hooks to different copies.
function sharedState(folder, revision) {
  return (globalThis[Symbol.for(`${ID} ${revision} ${folder}`)] ??= {
    link: new Link(path.join(folder, "..", "botcmds.endpoint.json")),
    notesFile: path.join(folder, "..", "botcmds.pins.json"),
    inbox: new Inbox(),
    probeCalls: new Map(),
    sessionEnds: Promise.resolve(),
  });
}

function carryTurns(api, state, catchCommand) {
  const { link, inbox } = state;

  api.on("session_end", (event, context) => {
    const sessionKey = event.sessionKey ?? context?.sessionKey;
    if (!sessionKey || isProbe({ sessionKey })) return;
    const ended = link.tryCall("/session-end", { sessionKey, at: Date.now(), event }, TURN_TIMEOUT_MS);
    state.sessionEnds = state.sessionEnds.then(() => ended);
  });

  api.on("before_prompt_build", async (event, context) => {
    const tools = probeTools(event, context);
    if (tools) return tools;
    if (!context.sessionKey) return undefined;
    const caught = await catchCommand(event, context);
    if (caught) return caught;
    await state.sessionEnds;
    const turn = { sessionKey: context.sessionKey, message: inbox.behindTurn(context) };
    const answer = await link.tryCall("/notes", turn, TURN_TIMEOUT_MS);
    const text = answer ? answer.text : publishedNotes(state.notesFile, turn.sessionKey, turn.message);
    const beside = answer?.wantsMessage && (await notesForMessage(link, turn, event, context));
    if (!text && !beside) return undefined;
    return { ...(text && { appendSystemContext: text }), ...(beside && { prependContext: beside }) };
  });
}

async function notesForMessage(link, turn, event, context) {
  // A heartbeat, a cron job or a memory flush is nobody's question.
  if ((context.trigger ?? "user") !== "user") return undefined;
  // What OpenClaw adds to a message comes before it.
  const asked = (event.currentUserMessage ?? event.prompt ?? "").slice(-MAX_ASKED_CHARACTERS);
  return (await link.tryCall("/message-notes", { ...turn, asked }, TURN_TIMEOUT_MS))?.text;
}

function confirmGuard(api, setup) {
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
      respond(true, { guarded: true, marker: PROBE_MARKER, notesCalls: true, revision: setup.revision });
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
    watchProbes(api, state.probeCalls);
    confirmGuard(api, setup);
    lendFileTools(api);
    carryTurns(api, state, carryCommands(api, setup, state));
    introduceGateway(api, state);
  },
};
