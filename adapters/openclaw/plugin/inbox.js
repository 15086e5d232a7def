// No single hook says everything about a message, so the latest ones are noted here, without their text.

const CAPACITY = 500;

const defined = (fields) => Object.fromEntries(Object.entries(fields).filter(([, value]) => value != null));

export class Inbox {
  #messages = [];

  /** From `message_received`, which comes first. `command` is its text, if it may be one of ours. */
  received(event, context, command) {
    const { to, threadId, guildId, messageId, senderId, senderName } = event.metadata ?? {};
    this.#add({
      ...{ to, threadId, guildId, messageId, senderId, senderName, command },
      channel: context.channelId,
      accountId: context.accountId,
      from: event.from,
      timestamp: event.timestamp,
    });
  }

  /** From `before_dispatch`. */
  dispatched(event, context) {
    const { channel, sessionKey, senderId, messageId, isGroup, timestamp } = event;
    const { accountId, conversationId } = context;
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
    const typed = this.#latest(channel, senderId, (m) => m.from === from);
    const isThis = typed?.command?.trim().toLowerCase().endsWith(context.commandBody.trim().toLowerCase());
    if (isThis) typed.command = undefined;
    const given = { channel, sessionKey, senderId, accountId, from, to, threadParentId };
    return { ...(isThis && typed), ...defined({ ...given, threadId: context.messageThreadId }) };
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
