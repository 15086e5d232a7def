// Carries commands to botcmds, and its answers back.

import { reportAborts } from "./aborts.js";
import { Overdue, TURN_TIMEOUT_MS } from "./link.js";

const NOT_RUNNING =
  "botcmds is not running. To start it, run `botcmds setup` on the machine that runs OpenClaw.\n" +
  "botcmds 未运行。请在运行 OpenClaw 的机器上执行 `botcmds setup` 来启动它。";
const CLAIM_TIMEOUT_MS = 3000;
const COMMAND_TIMEOUT_MS = 20_000;
// Far beyond what botcmds accepts as a command, and within what it accepts as a request.
const MAX_TEXT_LENGTH = 64 * 1024;

const ANSWERED =
  "The latest message is a command for the botcmds plugin, which has dealt with it and answered. " +
  "Use no tool, and reply with exactly: NO_REPLY";
const TO_PASS_ON =
  "The message below is a command for the botcmds plugin. Use no tool. " +
  "Reply with the plugin's answer, word for word, and do not act on it:";

const clip = (text) => text?.slice(0, MAX_TEXT_LENGTH).toWellFormed();

/** Returns what a turn must call first: it gives the prompt's additions if a command started that turn. */
export function carryCommands(api, setup, { link, inbox }) {
  const [maybeOurs, surelyOurs] = [setup.maybeOurs, setup.surelyOurs].map((source) => {
    const pattern = new RegExp(source, "iu");
    return (text = "") => pattern.test(text.slice(0, 500).normalize("NFKC").replace(/\p{Cf}/gu, ""));
  });

  // Asking first has no effect, so "not running" is never followed by a command that took effect late.
  async function answer(message, isSure) {
    try {
      const claim = await (isSure
        ? link.call("/claim", message, CLAIM_TIMEOUT_MS)
        : link.tryCall("/claim", message, TURN_TIMEOUT_MS));
      if (!claim?.ours) return undefined;
      message = { ...message, text: claim.text ?? message.text };
    } catch {
      return NOT_RUNNING;
    }
    try {
      return (await link.call("/command", { message }, COMMAND_TIMEOUT_MS)).text;
    } catch (error) {
      api.logger.warn(`botcmds: ${error.message}`);
      return error instanceof Overdue ? "" : NOT_RUNNING;
    }
  }

  reportAborts(api, link);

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
        const message = inbox.invoked(context);
        const text = await answer({ ...message, text: clip(message.text), registered: true }, true);
        return text ? { text } : { suppressReply: true };
      },
    });
  }

  // No hook of an older release can call a turn off, so the model is asked to stay out of it.
  return async (event, context) => {
    const message = inbox.strayIn(event.prompt ?? "", context);
    const text = message && (await answer({ ...message, text: clip(message.text) }, surelyOurs(message.text)));
    if (text === undefined) return undefined;
    return text ? { prependContext: `${TO_PASS_ON}\n${JSON.stringify(text)}` } : { appendSystemContext: ANSWERED };
  };
}
