// The checks of 2026.9.6, called in the order in which its channels call them.
import { feishuDoor, logger, noNewPairing, nothing, readPaired, runtime, telegramMessage } from "./inbound.mjs";
import { around, job } from "./scope.mjs";

const { createChannelIngressResolver } = await around("createChannelIngressResolver");
const host = {
  channel: { inbound: { ingress: { createResolver: createChannelIngressResolver } } },
  state: { openKeyedStore: () => ({ entries: async () => [] }) },
};

async function telegram() {
  const gate = await around("createTelegramHandlerAuthorization");
  const turn = await around("buildTelegramMessageContext");
  (await around("setTelegramRuntime")).setTelegramRuntime(host);
  let isIn;
  // This is the first step after the last check.
  turn.resolveTelegramInboundBody = () => void (isIn = true);
  return async (cfg, visit) => {
    isIn = false;
    const [accountId, msg, bot] = [visit.account, telegramMessage(visit), { api: {} }];
    const account = gate.resolveTelegramAccount({ cfg, accountId });
    const resolveTelegramGroupConfig = (id, thread) => gate.resolveTelegramScopedGroupConfig(account.config, id, thread);
    const shared = { accountId, bot, logger, opts: {}, resolveTelegramGroupConfig };
    const { allowed } = await gate
      .createTelegramHandlerAuthorization({
        ...shared,
        telegramDeps: { getRuntimeConfig: () => cfg, readChannelAllowFromStore: readPaired },
        resolveGroupPolicy: (id) => gate.resolveChannelGroupPolicy({ cfg, channel: "telegram", accountId, groupId: String(id) }),
      })
      .authorizeInboundMessage({ msg, chatId: msg.chat.id, isGroup: visit.is_group, isForum: msg.chat.is_forum, senderId: visit.sender, senderUsername: "" });
    if (!account.enabled || !allowed) return false;
    await turn.buildTelegramMessageContext({
      ...shared,
      ...turn.resolveTelegramMessageTurnSettings({ accountId, cfg, telegramCfg: account.config, opts: {} }),
      cfg,
      account,
      primaryCtx: { message: msg },
      storeAllowFrom: job.paired,
      resolveGroupActivation: nothing,
      resolveGroupRequireMention: nothing,
      runtime: { recordChannelActivity: nothing },
      upsertPairingRequest: noNewPairing,
    });
    return isIn;
  };
}

async function discord() {
  const live = await around("createDiscordLivePolicyReader", job.plugins.discord);
  const accounts = await around("resolveDiscordAccount", job.plugins.discord);
  const gate = await around("preflightDiscordMessage", job.plugins.discord);
  (await around("setDiscordRuntime", job.plugins.discord)).setDiscordRuntime(host);
  return async (cfg, { account: accountId, chat, thread, guild, is_group, sender: id, roles }) => {
    const account = accounts.resolveDiscordAccount({ cfg, accountId });
    const resolvedAllowlist = { guildEntries: account.config.guilds, allowFrom: account.config.allowFrom };
    const options = { cfg, accountId, runtime, resolvedAllowlist, readConfig: () => cfg, token: "", discordRestFetch: fetch };
    const policy = await live.createDiscordLivePolicyReader(options)();
    const sender = { id, name: "a", tag: "a" };
    if (!account.enabled) return false;
    if (!is_group) {
      const asked = { cfg, accountId, sender, dmPolicy: policy.dmPolicy, configuredAllowFrom: policy.allowFrom };
      const { senderAccess } = await gate.resolveDiscordDmCommandAccess({ ...asked, readStoreAllowFrom: readPaired });
      return policy.dmEnabled && policy.dmPolicy !== "disabled" && senderAccess.decision === "allow";
    }
    const { guildEntries, groupPolicy } = policy;
    const guildInfo = gate.resolveDiscordGuildEntry({ guild: { id: guild, name: "Club" }, guildEntries });
    if (Object.keys(guildEntries ?? {}).length && !guildInfo) return false;
    const place = { isGuildMessage: true, messageChannelId: thread ?? chat, channelName: "lobby", guildInfo };
    const parent = thread && { threadChannel: { id: thread, name: "talk" }, threadParentId: chat, threadParentName: "lobby" };
    const { channelConfig } = gate.resolveDiscordPreflightChannelContext({ ...place, ...parent });
    const member = gate.resolveDiscordMemberAccessState({ channelConfig, guildInfo, memberRoleIds: roles, sender });
    return gate.resolveDiscordPreflightChannelAccess({ ...place, groupPolicy, channelConfig }).allowed && member.memberAllowed;
  };
}

async function feishu() {
  const { handleFeishuMessage, resolveFeishuRuntimeAccount } = await around("handleFeishuMessage", job.plugins.feishu);
  const { setFeishuRuntime } = await around("setFeishuRuntime", job.plugins.feishu);
  return feishuDoor({ handleFeishuMessage, setFeishuRuntime, resolveFeishuAccount: resolveFeishuRuntimeAccount });
}

/** Command checks take each channel's spelling of ids from its loaded plugin. */
async function loadChannels() {
  const registry = (await around("createEmptyPluginRegistry")).createEmptyPluginRegistry();
  for (const id of ["telegram", "discord", "feishu"]) {
    const plugin = (await around(`${id}Plugin`, job.plugins[id]))[`${id}Plugin`];
    registry.channels.push({ pluginId: id, plugin, source: id });
  }
  (await around("setActivePluginRegistry")).setActivePluginRegistry(registry);
}

await loadChannels();
export const doors = { telegram: await telegram(), discord: await discord(), feishu: await feishu() };
