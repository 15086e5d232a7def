// The checks of 2026.3.13, reached through its channels' message handlers.
import { createRequire } from "node:module";
import { join } from "node:path";

import { feishuDoor, logger, nothing, runtime, telegramMessage } from "./inbound.mjs";
import { around, job } from "./scope.mjs";

const core = await around("createTelegramBot");

function telegram() {
  let isIn;
  // This is the first step after the last check.
  core.resolveTelegramInboundBody = () => void (isIn = true);
  // It is defined inside a function that would start a bot.
  const [, roomLookup] = String(core.createTelegramBot).match(/const resolveTelegramGroupConfig = (.*?\n\t});/s);
  return async (cfg, visit) => {
    isIn = false;
    core.setRuntimeConfigSnapshot(cfg);
    const [accountId, handlers] = [visit.account, {}];
    const account = core.resolveTelegramAccount({ cfg, accountId });
    const { config: telegramCfg } = account;
    const { allowFrom, groupAllowFrom = allowFrom, dmPolicy = "pairing" } = telegramCfg;
    const shared = {
      ...{ cfg, accountId, account, telegramCfg, allowFrom, groupAllowFrom, dmPolicy, logger, runtime, opts: {} },
      bot: { api: { sendMessage: async () => {} }, on: (name, handler) => (handlers[name] = handler) },
      resolveTelegramGroupConfig: new Function("telegramCfg", `return ${roomLookup}`)(telegramCfg),
      resolveGroupPolicy: (id) => core.resolveChannelGroupPolicy({ cfg, channel: "telegram", accountId, groupId: String(id) }),
      resolveGroupActivation: nothing,
      resolveGroupRequireMention: nothing,
      shouldSkipUpdate: nothing,
    };
    const processMessage = (primaryCtx, allMedia, storeAllowFrom) =>
      core.buildTelegramMessageContext({ ...shared, primaryCtx, allMedia, storeAllowFrom });
    core.registerTelegramHandlers({ ...shared, processMessage });
    await handlers.message({ message: telegramMessage(visit) });
    return account.enabled && isIn;
  };
}

function discord() {
  core.handleDiscordDmCommandDecision = nothing;
  const channels = {
    dm: { type: 1 },
    room: { type: 0, name: "lobby" },
    thread: { type: 11, name: "talk" },
  };
  return async (cfg, { account: accountId, chat, thread, guild, is_group, sender, roles }) => {
    core.setRuntimeConfigSnapshot(cfg);
    core.DISCORD_CHANNEL_INFO_CACHE.clear();
    const { enabled, config } = core.resolveDiscordAccount({ cfg, accountId });
    const author = { id: sender, username: "a" };
    const fetchChannel = async (id) => ({
      id,
      ...(id === thread ? { ...channels.thread, parentId: chat } : channels[is_group ? "room" : "dm"]),
    });
    const message = { id: "1", content: "hello", author, channelId: thread ?? chat, mentionedUsers: [{ id: "5" }] };
    const where = is_group && { guild_id: guild, guild: { id: guild, name: "Club" }, rawMember: { roles } };
    const passed = await core.preflightDiscordMessage({
      ...{ cfg, accountId, runtime, botUserId: "5", historyLimit: 0, guildHistories: new Map() },
      discordConfig: config,
      groupPolicy: config.groupPolicy,
      guildEntries: config.guilds,
      allowFrom: config.allowFrom ?? config.dm?.allowFrom,
      dmEnabled: config.dm?.enabled ?? true,
      client: { fetchChannel },
      data: { message, author, ...where },
    });
    return enabled && Boolean(passed);
  };
}

function feishu() {
  const { createJiti } = createRequire(join(job.openclaw, "openclaw.mjs"))("jiti");
  const load = createJiti(job.openclaw, { alias: core.resolvePluginSdkScopedAliasMap() });
  const parts = ["bot", "runtime", "accounts"].map((name) => load(join(job.openclaw, `extensions/feishu/src/${name}.ts`)));
  return feishuDoor(Object.assign({}, ...parts));
}

// Command checks take each channel's spelling of ids from its loaded plugin.
const names = ["telegram", "discord", "feishu"];
const entries = Object.fromEntries(names.map((name) => [name, { enabled: true }]));
const registry = core.loadOpenClawPlugins({ config: { plugins: { allow: names, entries } }, logger });
if (registry.channels.length !== names.length) throw new Error(JSON.stringify(registry.diagnostics));

// Checking a config can swap the loaded plugins for none.
export const prepare = () => core.setActivePluginRegistry(registry);
export const doors = { telegram: telegram(), discord: discord(), feishu: feishu() };
