import { expect } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";

const PASSWORD = "only-for-this-test";

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** A real Gitea on loopback, with the repository `bot/tenants`. */
export class Gitea {
  host = "";
  token = "";
  private readonly root = mkdtempSync(join(tmpdir(), "tenantry-gitea-"));
  private process?: ChildProcess;

  async start() {
    const port = await freePort();
    this.host = `127.0.0.1:${port}`;
    const config = join(this.root, "app.ini");
    const settings = [
      // CI may run as root.
      `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\nWORK_PATH = ${this.root}`,
      "[database]\nDB_TYPE = sqlite3",
      "[security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1",
      `[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}\nROOT_URL = http://${this.host}/`,
      "DISABLE_SSH = true\nOFFLINE_MODE = true",
      "[webhook]\nALLOWED_HOST_LIST = loopback",
      ...["cron", "cron.update_checker", "actions", "oauth2"].map((part) => `[${part}]\nENABLED = false`),
    ];
    writeFileSync(config, settings.join("\n"));
    const env = { PATH: process.env.PATH, HOME: this.root };
    const run = (line: string) => execFileSync("gitea", [...line.split(" "), "--config", config], { env });
    run("migrate");
    run(`admin user create --username bot --email bot@example.com --password ${PASSWORD} --must-change-password=false`);
    this.process = spawn("gitea", ["web", "--config", config], { env, stdio: "ignore" });
    await expect(() => this.api("GET", "version")).toPass({ timeout: 60_000 });
    await this.api("POST", "user/repos", { name: "tenants", auto_init: true });
    const scopes = ["write:repository"];
    this.token = (await this.api<{ sha1: string }>("POST", "users/bot/tokens", { name: "it", scopes })).sha1;
  }

  async remove() {
    if (this.process?.kill("SIGKILL")) await once(this.process, "exit");
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }

  async api<T>(method: string, path: string, body?: unknown) {
    const headers = { "content-type": "application/json", authorization: `Basic ${btoa(`bot:${PASSWORD}`)}` };
    const response = await fetch(`http://${this.host}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return JSON.parse(text || "null") as T;
  }

  /** Gitea refuses for a moment after each push, while it looks for conflicts. */
  async merge(number: number) {
    const path = `repos/bot/tenants/pulls/${number}/merge`;
    await expect(() => this.api("POST", path, { Do: "squash" })).toPass({ timeout: 60_000 });
  }
}
