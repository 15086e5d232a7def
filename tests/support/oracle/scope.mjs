// Opens the installed OpenClaw's bundles, so that a test can call the functions inside them.
import { globSync, readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { Socket } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

export const job = JSON.parse(readFileSync(process.argv[2], "utf8"));

// Only decisions are wanted here, so nothing may be sent.
Socket.prototype.connect = globalThis.fetch = () => {
  throw new Error("the oracle is offline");
};

// The bundles export little, under names that change. Each gets a door to its own scope.
registerHooks({
  resolve(specifier, context, next) {
    const parentURL = pathToFileURL(join(job.openclaw, "openclaw.mjs")).href;
    return next(specifier, specifier.startsWith("openclaw/") ? { ...context, parentURL } : context);
  },
  load(url, context, next) {
    const loaded = next(url, context);
    if (loaded.format !== "module" || !String(loaded.source).includes("//#region ")) return loaded;
    return { ...loaded, source: `${loaded.source}\nexport const __scope = (code) => eval(code);` };
  },
});

const sources = new Map();

/** Everything in scope in the bundle that defines `name`. Setting a function replaces it there. */
export async function around(name, root = job.openclaw) {
  if (!sources.has(root)) {
    const files = globSync(["dist/*.{js,mjs}", "dist/.setup/*.mjs"], { cwd: root }).map((file) => join(root, file));
    const wanted = files.filter((file) => job.release === "new" || /[\\/]reply-[\w-]{8}\.js$/.test(file));
    sources.set(root, wanted.map((file) => [file, readFileSync(file)]));
  }
  const forms = [`function ${name}(`, `const ${name} = `, `setRuntime: ${name},`];
  const found = sources.get(root).find(([, source]) => forms.some((form) => source.includes(form)));
  if (!found) throw new Error(`${root} does not define ${name}`);
  const { __scope } = await import(pathToFileURL(found[0]));
  return new Proxy({}, {
    get: (_, key) => (key === "then" ? undefined : __scope(key)),
    set: (_, key, value) => Boolean(__scope(`(value) => ${key} = value`)(value)),
  });
}
