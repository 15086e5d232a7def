// Asks OpenClaw's own code who gets in, who may give commands and who is an owner.
// usage: node main.mjs JOB.json ANSWERS.json
import { writeFileSync } from "node:fs";

import { around, job } from "./scope.mjs";

const { doors, prepare } = await import(`./${job.release}.mjs`);
const { validateConfigObjectWithPlugins } = await around("validateConfigObjectWithPlugins");
const { resolveCommandAuthorization } = await around("resolveCommandAuthorization");
const answers = [];
for (const { config, visits } of job.cases) {
  const { ok, config: cfg, issues } = validateConfigObjectWithPlugins(config);
  const verdicts = [];
  for (const visit of ok ? visits : []) {
    prepare?.();
    const ctx = { Provider: visit.channel, AccountId: visit.account, SenderId: visit.sender };
    const ask = (commands) => resolveCommandAuthorization({ ctx, cfg: { ...cfg, commands }, commandAuthorized: true });
    const { senderIsOwner } = ask(cfg.commands);
    const { isAuthorizedSender } = ask({ allowFrom: cfg.commands?.allowFrom });
    verdicts.push({ admitted: await doors[visit.channel](cfg, visit), owner: senderIsOwner, commands: isAuthorizedSender });
  }
  answers.push({ issues, verdicts });
}
writeFileSync(process.argv[3], JSON.stringify(answers));
process.exit(0);
