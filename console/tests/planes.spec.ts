import { expect, type Page } from "@playwright/test";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Plane, Rollout } from "../src/api/types";
import { test as base, button, link, pageStatus, row } from "./support/fixtures";
import { addPair, field, submit } from "./support/forms";
import { Gitea } from "./support/gitea";
import { inspect } from "./support/inspect";

const SECRET = "a-webhook-secret-for-this-test";

const test = base.extend<{ gitea: Gitea }>({
  gitea: async ({ tenantry }, use) => {
    const gitea = new Gitea();
    try {
      await gitea.start();
      const login = { type: "token", token: gitea.token, webhook_secret: SECRET };
      const secrets = { "tenantry/git-credentials": { [gitea.host]: login } };
      writeFileSync(join(tenantry.exampleDir, "secrets.json"), JSON.stringify(secrets));
      await use(gitea);
    } finally {
      await gitea.remove();
    }
  },
});

const fact = (page: Page, label: string) => page.locator(`dt:text-is("${label}") + dd`);

test("a plane's pull requests are set in its form, and linked wherever they are awaited", async ({
  page,
  open,
  tenantry,
  gitea,
}) => {
  const git = async () => (await tenantry.api<Plane>("GET", "/app-planes/busan")).git;
  const pulls = `http://${gitea.host}/bot/tenants/pulls`;
  await open("/planes");
  await button(page, "New plane").click();
  await field(page, "ID").fill("busan");
  await field(page, "Tenants repository").fill(`http://${gitea.host}/bot/tenants.git`);
  await expect(field(page, "Git host")).toBeHidden();
  await field(page, "Publishing").selectOption("Pull requests");
  await field(page, "Git host").selectOption("Gitea");
  await field(page, "Push rollbacks").check();
  await submit(page, "Create");
  await link(page, "busan").click();
  await expect(fact(page, "Git host")).toHaveText("Gitea");
  await expect(fact(page, "Push rollbacks")).toHaveText("Yes");
  await expect(fact(page, "Merge automatically")).toHaveText("No");

  const config = { url: await fact(page, "Webhook").innerText(), content_type: "json", secret: SECRET };
  expect(config.url).toBe(`${tenantry.url}/v1/app-planes/busan/webhook`);
  const events = ["push", "pull_request"];
  await gitea.api("POST", "repos/bot/tenants/hooks", { type: "gitea", active: true, events, config });

  await tenantry.api("PUT", "/tenants/reviewed", { app_plane: "busan" });
  await open("/tenants");
  await expect(row(page, "reviewed").getByRole("link", { name: "Pull request #1" })).toBeVisible();
  await link(page, "reviewed").click();
  await expect(pageStatus(page)).toHaveText("In progress");
  await expect(link(page, "Pull request #1")).toHaveAttribute("href", `${pulls}/1`);
  await inspect(page, "tenant-pull-request");
  const [popup] = await Promise.all([page.context().waitForEvent("page"), link(page, "Pull request #1").click()]);
  await expect(popup).toHaveURL(`${pulls}/1`);
  expect(await popup.evaluate(() => [document.referrer, window.opener === null])).toEqual(["", true]);
  await popup.close();
  await gitea.merge(1);
  await expect(pageStatus(page)).toHaveText("Up to date");
  await expect(link(page, "Pull request #1")).toBeHidden();

  await tenantry.saveApp("c2c-park", { is_use: false });
  await open(`/rollouts/${(await tenantry.api<Rollout>("POST", "/app-groups/dev/propagate", {})).id}`);
  await expect(link(page, `${pulls}/2`)).toHaveAttribute("href", `${pulls}/2`);
  await inspect(page, "rollout-pull-request");
  await gitea.api("PATCH", "repos/bot/tenants/pulls/2", { state: "closed" });
  await expect(pageStatus(page)).toHaveText("Failed");
  await expect(link(page, `${pulls}/2`)).toBeHidden();

  await open("/planes/busan");
  const before = await git();
  await button(page, "Edit").click();
  await field(page, "Merge automatically").check();
  await submit(page);
  await expect(fact(page, "Merge automatically")).toHaveText("Yes");
  expect(await git()).toEqual({ ...before, auto_merge: true });

  await page.reload();
  await button(page, "Edit").click();
  await field(page, "Publishing").selectOption("Push");
  await submit(page);
  await expect(fact(page, "Publishing")).toHaveText("Push");
  const { mode, host, auto_merge, push_rollbacks } = await git();
  expect([mode, host, auto_merge, push_rollbacks].filter(Boolean)).toEqual(["push"]);
});

test("a pull request's address is a link only if it is a web address", async ({ page, open, tenantry }) => {
  const tenant = { ...(await tenantry.tenant("tenant-a")), pull_request: { number: 7, url: "javascript:void 0" } };
  await page.route("**/v1/tenants", (route) => route.fulfill({ json: { items: [tenant] } }));
  await open("/tenants");
  await expect(row(page, "tenant-a")).toContainText("Pull request #7");
  await expect(link(page, "Pull request #7")).toBeHidden();
});

test("a hub is set in the form, shown, and kept by an edit of something else", async ({ page, open, tenantry }) => {
  const plane = () => tenantry.api<Plane>("GET", "/app-planes/busan");
  const role = (name: string) => `arn:aws:iam::111122223333:role/${name}`;
  const values = {
    "Cluster’s region": "ap-northeast-2",
    "Cluster’s role": role("spoke"),
    "Argo CD destination": "busan-spoke",
    "Argo CD namespace": "gitops",
    "Hub’s region": "us-east-1",
    "Hub’s role": role("hub"),
    "Hub’s destination": "the-hub",
  };
  await open("/planes");
  await button(page, "New plane").click();
  await field(page, "ID").fill("busan");
  await field(page, "Tenants repository").fill(join(tenantry.exampleDir, "tenants.git"));
  await field(page, "Path in the repository").fill("busan");
  await field(page, "EKS cluster").fill("busan");
  await page.getByText("Region, account and Argo CD").click();
  await field(page, "Hub’s EKS cluster").fill("central");
  for (const [label, value] of Object.entries(values)) await field(page, label).fill(value);
  await inspect(page, "new-plane-hub");
  await submit(page, "Create");
  const cluster = {
    eks_name: "busan",
    region: "ap-northeast-2",
    role_arn: role("spoke"),
    destination: "busan-spoke",
    argocd: {
      eks_name: "central",
      namespace: "gitops",
      region: "us-east-1",
      role_arn: role("hub"),
      destination: "the-hub",
    },
  };
  const before = await plane();
  expect(before.cluster).toMatchObject(cluster);

  await link(page, "busan").click();
  await expect(fact(page, "Hub")).toHaveText("central");
  for (const [label, value] of Object.entries(values)) await expect(fact(page, label)).toHaveText(value);
  await inspect(page, "plane-hub");
  await button(page, "Edit").click();
  await field(page, "Environment").fill("prod");
  await submit(page);
  const after = await plane();
  expect([after.env, after.git, after.cluster]).toEqual(["prod", before.git, before.cluster]);
});

test("a plane's leftover rules and roots are set, its manifests saved, and it is deleted", async ({
  page,
  open,
  tenantry,
}) => {
  const plane = () => tenantry.api<Plane>("GET", "/app-planes/busan");
  await open("/planes");
  await button(page, "New plane").click();
  await field(page, "ID").fill("busan");
  await field(page, "Tenants repository").fill(join(tenantry.exampleDir, "tenants.git"));
  await field(page, "Path in the repository").fill("busan");
  await page.getByText("Terraform", { exact: true }).click();
  await field(page, "Root for tenants").fill("tenant");
  await field(page, "Timeout in seconds").fill("900");
  await addPair(page.getByRole("group", { name: "Options for the roots" }), "variable", "versioning", "true");
  await page.getByText("Leftover rules").click();
  await field(page, "Use rules of its own").check();
  await button(page, "Add a rule").click();
  const rule = page.getByRole("group", { name: "Rule 2" });
  await field(rule, "Secret").check();
  await field(rule, "Name").fill("tls");
  await button(page, "Create").click();
  await expect(field(rule, "Name")).toHaveAccessibleDescription(/^Use a name with {app} in it/);
  await inspect(page, "plane-rules");
  await field(rule, "Name").fill("{app}-tls");
  await submit(page, "Create");
  expect(await plane()).toMatchObject({
    provisioner: { tenant_root: "tenant", timeout_seconds: 900, settings: { versioning: true } },
    leftovers: [{ label: "app.kubernetes.io/name" }, { kinds: ["Secret"], name: "{app}-tls" }],
  });

  await open("/planes/busan/bootstrap");
  const [file] = await Promise.all([page.waitForEvent("download"), button(page, "Download busan.yaml").click()]);
  const { manifests } = await tenantry.api<{ manifests: string }>("GET", "/app-planes/busan/bootstrap");
  expect(readFileSync(await file.path(), "utf8")).toBe(manifests);
  await inspect(page, "bootstrap");

  await expect(pageStatus(page)).toHaveText("Succeeded");
  await button(page, "Delete…").click();
  await submit(page, "Delete");
  await expect.poll(async () => (await plane()).status).toBe("DELETED");
});

test("a plane's tenants follow its repository to a new URL, and to no other", async ({ page, open, tenantry }) => {
  const at = (name: string) => join(tenantry.exampleDir, name);
  const inMoved = (path: string) => tenantry.git(at("moved.git"), "show", `main:tenants/${path}`);
  const urlsIn = (name: string) => tenantry.git(at("moved.git"), "grep", "-l", at(name), "main").split("\n");
  renameSync(at("tenants.git"), at("moved.git"));
  const naming = urlsIn("tenants.git");

  await open("/planes/seoul");
  await button(page, "Edit").click();
  const url = field(page, "Tenants repository");
  await expect(field(page, "Branch")).not.toBeEditable();
  await url.fill(at("template.git"));
  await button(page, "Save").click();
  await expect(url).toHaveAccessibleDescription(/lacks the folder tenants\/tenant-a/);
  expect((await tenantry.api<Plane>("GET", "/app-planes/seoul")).git.url).toBe(at("tenants.git"));

  await url.fill(at("moved.git"));
  await submit(page);
  await expect(page.getByRole("main")).toContainText(at("moved.git"));
  await expect(() => expect(urlsIn("moved.git")).toEqual(naming)).toPass({ timeout: 30_000 });
  await tenantry.saveApp("auth", { tag: "1.1.0-RELEASE" });
  await tenantry.rollOut();
  expect(inMoved("tenant-a/apps/auth-back/rollout.yaml")).toContain("auth:1.1.0-RELEASE");
});
