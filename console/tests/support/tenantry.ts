import { expect } from "@playwright/test";
import { execFileSync, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Group, Rollout, Tenant } from "../../src/api/types";

const env = {
  PATH: process.env.PATH,
  AWS_ACCESS_KEY_ID: "dummy",
  AWS_SECRET_ACCESS_KEY: "dummy",
  AWS_ENDPOINT_URL: "http://127.0.0.1:9",
  AWS_EC2_METADATA_DISABLED: "true",
};

/** One test's own `tenantry dev`, and the ways to act on it from outside the browser. */
export class Tenantry {
  readonly root = mkdtempSync(join(tmpdir(), "tenantry-console-"));
  readonly exampleDir = join(this.root, "example");
  url = "";
  private process?: ChildProcess;

  /** Stops the running one first, if there is one. */
  async start(flags: string[] = [], dir = this.exampleDir) {
    await this.stop();
    const { TENANTRY_BIN: program, TENANTRY_CONSOLE_FILE: page } = process.env;
    if (!program) throw new Error("Name the tenantry program in TENANTRY_BIN, or run scripts/test-console.");
    const args = ["dev", "--json", "--port", "0", "--dir", dir, ...flags, ...(page ? ["--console", page] : [])];
    const child = spawn(program, args, { env, stdio: ["ignore", "pipe", "inherit"] });
    await once(child, "spawn");
    this.process = child;
    for await (const line of createInterface(child.stdout)) {
      this.url = /"api": ?"([^"]+)"/.exec(line)?.[1] ?? "";
      if (this.url) return;
    }
    throw new Error("tenantry dev ended before it was ready");
  }

  async stop() {
    const child = this.process;
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  async remove() {
    await this.stop();
    rmSync(this.root, { recursive: true, force: true });
  }

  async api<T>(method: string, path: string, body?: unknown) {
    const headers = { "content-type": "application/json" };
    const response = await fetch(`${this.url}/v1${path}`, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
    return JSON.parse(text) as T;
  }

  group = () => this.api<Group>("GET", "/app-groups/dev");
  tenant = (id: string) => this.api<Tenant>("GET", `/tenants/${id}`);

  /** Saves the example's group as someone else would. */
  async saveApp(name: string, change: { is_use?: boolean; tag?: string }, more: object = {}) {
    const group = await this.group();
    const docker_infos = group.docker_infos.map((info) =>
      info.repository_name === `saas/dev/${name}` ? { ...info, ...change } : info,
    );
    await this.api("PUT", "/app-groups/dev", { ...group, docker_infos, ...more });
  }

  /** Starts a rollout of the example's group, waits for it to come to `status`, and returns its page's path. */
  async rollOut(kind = "propagate", status = "SUCCESS") {
    const path = `/rollouts/${(await this.api<Rollout>("POST", `/app-groups/dev/${kind}`, {})).id}`;
    await expect.poll(async () => (await this.api<Rollout>("GET", path)).status).toBe(status);
    return path;
  }

  async untilSettled() {
    const statuses = async () => (await this.api<{ items: Tenant[] }>("GET", "/tenants")).items.map((it) => it.status);
    await expect.poll(statuses).toEqual(["SUCCESS", "SUCCESS", "SUCCESS"]);
  }

  git(folder: string, ...args: string[]) {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"];
    return execFileSync("git", [...identity, "-C", folder, ...args], { env, encoding: "utf8" }).trim();
  }

  /** Runs git in the example's bare tenants repository. */
  tenantsGit = (...args: string[]) => this.git(join(this.exampleDir, "tenants.git"), ...args);

  /** A path is inside `tenants/`. */
  fileInGit = (path: string) => this.tenantsGit("show", `main:tenants/${path}`);

  /** Pushes a hand commit that sets the tag of one tenant's auth-back. */
  setAuthTagByHand(tenant: string, tag: string) {
    this.replaceByHand(`${tenant}/apps/auth-back/rollout.yaml`, /(?<=saas\/dev\/auth:)\S+/, tag);
  }

  addClaimByHand(tenant: string, app: string) {
    const claim = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\n";
    this.editByHand(`${tenant}/apps/${app}/claim.yaml`, () => claim);
  }

  /** A path is inside `tenants/`. The template's begin with `default/`. */
  replaceByHand(path: string, from: string | RegExp, to: string) {
    this.editByHand(path, (file) => readFileSync(file, "utf8").replace(from, to));
  }

  private editByHand(path: string, content: (file: string) => string) {
    const clone = mkdtempSync(join(this.root, "clone-"));
    const repository = path.startsWith("default/") ? "template.git" : "tenants.git";
    this.git(clone, "clone", "--quiet", join(this.exampleDir, repository), ".");
    const file = join(clone, "tenants", path);
    writeFileSync(file, content(file));
    this.git(clone, "add", file);
    this.git(clone, "commit", "--quiet", "--message", `Edit ${path}`);
    this.git(clone, "push", "--quiet");
  }

  /** The tenants repository is out of reach until the returned function is called. Local pushes run no hooks. */
  takeGitDown() {
    const [home, away] = [join(this.exampleDir, "tenants.git"), join(this.root, "away.git")];
    renameSync(home, away);
    return () => renameSync(away, home);
  }

  /** Pushes to the tenants repository wait until the returned function is called. */
  lockBranch() {
    const lock = join(this.exampleDir, "tenants.git", "refs/heads/main.lock");
    writeFileSync(lock, "");
    return () => rmSync(lock);
  }

  /** The tenants that have this app's folder in Git. */
  tenantsWith(app: string) {
    const folders = this.tenantsGit("ls-tree", "-r", "-d", "--name-only", "main").split("\n");
    return folders.filter((folder) => folder.endsWith(`/apps/${app}`)).map((folder) => folder.split("/")[1]);
  }
}
