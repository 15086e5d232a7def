// Tells botcmds of each Telegram message whose turn OpenClaw called off, which no hook reports.

import { TURN_TIMEOUT_MS } from "./link.js";

export function reportAborts(api, link) {
  let unsubscribe;
  api.registerService({
    id: "botcmds-aborts",
    async start() {
      // Releases without this module drop no messages.
      const diagnostics = await import("openclaw/plugin-sdk/diagnostic-runtime").catch(() => undefined);
      unsubscribe = diagnostics?.onDiagnosticEvent?.(({ type, reason, channel, chatId, messageId }) => {
        if (type === "message.processed" && reason === "reply_operation_aborted" && channel === "telegram") {
          link.tryCall("/aborted", { message: { from: chatId, messageId } }, TURN_TIMEOUT_MS);
        }
      });
    },
    stop() {
      unsubscribe?.();
    },
  });
}
