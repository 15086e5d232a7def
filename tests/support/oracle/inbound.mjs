// Stand-ins for what surrounds the checks: the platforms' messages, logs and the pairing list.
import { job } from "./scope.mjs";

export const nothing = () => {};
export const logger = { info: nothing, warn: nothing, debug: nothing, error: nothing };
export const runtime = { log: nothing, error: nothing };
export const readPaired = async () => job.paired;
export const noNewPairing = async () => ({ code: "", created: false });

export function telegramMessage({ chat, thread, is_group, sender }) {
  return {
    message_id: 1,
    date: 1,
    text: "hello",
    from: { id: Number(sender), first_name: "A" },
    chat: { id: Number(chat), type: is_group ? "supergroup" : "private", is_forum: is_group && Boolean(thread) },
    ...(thread && { message_thread_id: Number(thread), is_topic_message: true }),
  };
}

export function feishuDoor({ handleFeishuMessage, setFeishuRuntime, resolveFeishuAccount }) {
  let count = 0;
  return async (cfg, { account: accountId, chat, is_group, sender, aliases }) => {
    let isIn = false;
    const channel = {
      commands: { shouldComputeCommandAuthorized: () => false },
      pairing: { readAllowFromStore: readPaired, upsertPairingRequest: noNewPairing },
      // Routing is the first step after the last check.
      routing: {
        resolveAgentRoute() {
          isIn = true;
          throw new Error("far enough");
        },
      },
    };
    setFeishuRuntime({ config: { current: () => cfg }, channel });
    const message = {
      message_id: `om_${count++}`,
      chat_id: is_group ? chat : "oc_dm",
      chat_type: is_group ? "group" : "p2p",
      message_type: "text",
      content: JSON.stringify({ text: "@_user_1 hello" }),
      mentions: [{ key: "@_user_1", name: "Bot", id: { open_id: "ou_bot" } }],
    };
    const event = { message, sender: { sender_id: { open_id: sender, user_id: aliases[0] }, sender_type: "user" } };
    await handleFeishuMessage({ cfg, event, accountId, runtime, botOpenId: "ou_bot", turnAdoptionLifecycle: {} }).catch((error) => {
      if (!isIn) throw error;
    });
    return isIn && resolveFeishuAccount({ cfg, accountId }).enabled;
  };
}
