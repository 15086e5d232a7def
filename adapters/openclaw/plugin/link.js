// Calls to the botcmds on this machine. Both directions are sealed with the shared secret, so a
// program that took over the port of a dead botcmds can neither read a call nor forge an answer.

import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import http from "node:http";

const NONCE_BYTES = 12;
const TAG_BYTES = 16;
const MAX_ANSWER_BYTES = 1024 * 1024;
const TICK_MS = 100;
const PROXY_VARIABLES = ["http_proxy", "https_proxy", "all_proxy", "no_proxy"]
  .flatMap((name) => [name, name.toUpperCase()])
  .concat("OPENCLAW_PROXY_URL");

/** The longest that an ordinary turn waits for botcmds. */
export const TURN_TIMEOUT_MS = 1500;

export class Overdue extends Error {}

// botcmds is started apart from the gateway, and must reach the platforms the same way.
const proxyEnv = () => Object.fromEntries(PROXY_VARIABLES.map((name) => [name, process.env[name]]));

function seal(key, context, value) {
  const nonce = randomBytes(NONCE_BYTES);
  const cipher = createCipheriv("aes-256-gcm", key, nonce).setAAD(context);
  return Buffer.concat([nonce, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()]);
}

function unseal(key, context, sealed) {
  const nonce = sealed.subarray(0, NONCE_BYTES);
  const cipher = createDecipheriv("aes-256-gcm", key, nonce, { authTagLength: TAG_BYTES });
  cipher.setAAD(context).setAuthTag(sealed.subarray(-TAG_BYTES));
  const content = cipher.update(sealed.subarray(NONCE_BYTES, -TAG_BYTES));
  return JSON.parse(Buffer.concat([content, cipher.final()]).toString());
}

// Counted in ticks, so that time for which the gateway itself was blocked is not held against botcmds.
function countDown(milliseconds, expire) {
  let left = milliseconds;
  return setInterval(() => (left -= TICK_MS) <= 0 && expire(), TICK_MS).unref();
}

function post(agent, port, path, body, timeoutMs) {
  let timer;
  return new Promise((resolve, reject) => {
    const headers = { "content-length": body.length };
    const request = http.request({ agent, host: "127.0.0.1", port, path, method: "POST", headers });
    timer = countDown(timeoutMs, () => {
      reject(new Overdue(`${path} took over ${timeoutMs} ms`));
      request.destroy();
    });
    request.on("error", reject).on("response", (response) => {
      const chunks = [];
      let size = 0;
      response.on("error", reject).on("data", (chunk) => {
        chunks.push(chunk);
        if ((size += chunk.length) > MAX_ANSWER_BYTES) request.destroy(new Error("the answer is too long"));
      });
      response.on("end", () => {
        if (response.statusCode === 200) resolve(Buffer.concat(chunks));
        else reject(new Error(`${path} got HTTP ${response.statusCode}`));
      });
    });
    request.end(body);
  }).finally(() => clearInterval(timer));
}

export class Link {
  /** What the gateway says of itself with each call. */
  gateway = {};
  #agent = new http.Agent({ keepAlive: true });
  #stalledSecret;

  constructor(endpointFile) {
    this.endpointFile = endpointFile;
  }

  /** Rejects if botcmds is not there, and with Overdue if it does not answer in time. */
  async call(path, payload, timeoutMs) {
    const endpoint = this.#endpoint();
    try {
      return await this.#exchange(endpoint, path, payload, timeoutMs);
    } catch (error) {
      if (error instanceof Overdue) this.#awaitRecovery(endpoint);
      throw error;
    }
  }

  /** For what the assistant can do without: never rejects, and never waits for a hung botcmds twice. */
  async tryCall(path, payload, timeoutMs) {
    try {
      if (this.#stalledSecret && this.#stalledSecret === this.#endpoint().secret) return undefined;
      return await this.call(path, payload, timeoutMs);
    } catch {
      return undefined;
    }
  }

  #endpoint() {
    return JSON.parse(readFileSync(this.endpointFile, "utf8"));
  }

  async #exchange({ port, secret }, path, payload, timeoutMs) {
    const key = Buffer.from(secret, "hex");
    const sealed = seal(key, Buffer.from(path), { ...payload, gateway: this.gateway, proxyEnv: proxyEnv() });
    const answer = await post(this.#agent, port, path, sealed, timeoutMs);
    return unseal(key, sealed.subarray(0, NONCE_BYTES), answer);
  }

  #awaitRecovery(endpoint) {
    if (this.#stalledSecret === endpoint.secret) return;
    this.#stalledSecret = endpoint.secret;
    const recovered = () => {
      if (this.#stalledSecret === endpoint.secret) this.#stalledSecret = undefined;
    };
    this.#exchange(endpoint, "/hello", {}, Infinity).then(recovered, recovered);
  }
}
