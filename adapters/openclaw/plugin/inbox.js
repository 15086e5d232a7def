// No single hook says everything about a message, so the latest ones are noted here. Only a command's text is kept.

const CAPACITY = 500;
const COMMAND_WAITS_MS = 5 * 60_000;
// OpenClaw answers this itself, so a turn can only be quoting it.
const BUILT_IN = /^\s*\/session(?![^\s:@])/i;

const defined = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null));

const isWaiting = (message) => Boolean(message?.command) && Date.now() - message.receivedAt < COMMAND_WAITS_MS;

/** Where the text last has this command, whose colon or spacing OpenClaw may have changed. */
function lastIn(text, command) {
  const words = command.trim().split(/[\s:]+/).map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return [...text.matchAll(new RegExp(words.slice(0, 50).join("[\\s:]+"), "g"))].at(-1)?.index ?? -1;
}

/** Where `body` starts in what was typed. OpenClaw drops its mentions and line breaks, or all later lines. */
function startOf(body, typed) {
  const [name, ...words] = body.toLowerCase().split(/[\s:]+/);
  const start = typed.search(/(?<!<)\//);
  let rest = typed.slice(start).toLowerCase();
  if (!rest.startsWith(name) || /[^\s:@<]/.test(rest.charAt(name.length))) return -1;
  for (const word of words) {
    if (!rest.includes(word)) return -1;
    rest = rest.slice(rest.indexOf(word) + word.length);
  }
  return start;
}

export class Inbox {
  #messages = [];
  #hasDispatchHook = false;

  /** From `message_received`, which comes first. `command` is its text, if it may be one of ours. */
  received(event, context, command) {
    const { to, threadId, guildId, messageId, senderId, senderName } = event.metadata ?? {};
    this.#add({
      ...{ to, threadId, guildId, messageId, senderId, senderName, command },
      channel: context.channelId,
      accountId: context.accountId,
      from: event.from,
      timestamp: event.timestamp,
      receivedAt: Date.now(),
    });
  }

  /** From `before_dispatch`. */
  dispatched(event, context) {
    const { channel, sessionKey, senderId, messageId, isGroup, timestamp } = event;
    const { accountId, conversationId } = context;
    this.#hasDispatchHook = true;
    const message =
      this.#latest(channel, senderId, (m) => !m.sessionKey && m.messageId === (messageId ?? m.messageId)) ??
      this.#add({ channel, senderId });
    return Object.assign(
      message,
      defined({ sessionKey, messageId, isGroup, timestamp, accountId, conversationId }),
    );
  }

  /** From a registered command. One picked from a platform's menu passes through neither hook. */
  invoked(context) {
    const { channel, sessionKey, senderId, accountId, from, to, threadParentId } = context;
    const body = context.commandBody.trim();
    const typed = this.#latest(channel, senderId, (m) => m.from === from);
    const start = isWaiting(typed) ? startOf(body, typed.command) : -1;
    const text = start < 0 ? body : typed.command.slice(start);
    if (start >= 0) typed.command = undefined;
    const given = { channel, sessionKey, senderId, accountId, from, to, threadParentId };
    return { ...(start >= 0 && typed), ...defined({ ...given, threadId: context.messageThreadId }), text };
  }

  /** Without `before_dispatch`, a command in any form but the registered one starts a turn. This finds it. */
  strayIn(prompt, context) {
    if (this.#hasDispatchHook || (context.trigger ?? "user") !== "user") return undefined;
    const channel = context.messageProvider ?? context.channelId;
    const message = this.#messages.findLast(
      (m) => m.channel === channel && isWaiting(m) && !BUILT_IN.test(m.command) && lastIn(prompt, m.command) >= 0,
    );
    if (!message) return undefined;
    // Telegram's hook is given the first line alone, and its prompt ends with the whole message.
    const text = channel === "telegram" ? prompt.slice(lastIn(prompt, message.command)) : message.command;
    message.command = undefined;
    return { ...message, text };
  }

  /** The message that started this turn. A heartbeat or a turn asked for over RPC has no sender, and none. */
  behindTurn(context) {
    if (!context.senderId) return undefined;
    const latest = (wanted) =>
      this.#latest(context.channel, context.senderId, (m) => m.sessionKey === context.sessionKey && wanted(m));
    const isIn = (id) => (m) =>
      [m.conversationId, m.from, m.to].some((name) => id && `:${name}`.toLowerCase().endsWith(`:${id}`.toLowerCase()));
    // On some platforms a DM has an id of its own, which the message does not carry.
    return latest(isIn(context.channelId)) ?? latest(isIn(context.chatId)) ?? latest((m) => !m.isGroup);
  }

  #add(message) {
    if (this.#messages.push(message) > CAPACITY) this.#messages.shift();
    return message;
  }

  #latest(channel, senderId, wanted) {
    return this.#messages.findLast((m) => m.channel === channel && m.senderId === senderId && wanted(m));
  }
}
