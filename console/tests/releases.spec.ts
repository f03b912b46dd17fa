import { expect, type Page } from "@playwright/test";
import type { Deployment, Group, Plane, Rollout, Stage } from "../src/api/types";
import { button, link, pageStatus, row, signInAs, steer, test } from "./support/fixtures";
import { inspect } from "./support/inspect";
import { CLIENT_ID, Issuer } from "./support/issuer";
import type { Tenantry } from "./support/tenantry";

const [OLD, NEW] = ["1.0.0-RELEASE", "1.1.0-RELEASE"];
const card = (page: Page, group: string) => page.getByRole("region", { name: group, exact: true });
const authInGit = (tenantry: Tenantry, folder: string) =>
  tenantry.tenantsGit("show", `main:${folder}/apps/auth-back/rollout.yaml`);

/** Adds the group `prod`, which is promoted from the example's, and its tenant `acme`. */
async function addProd(tenantry: Tenantry, more: object = {}) {
  await tenantry.api("PUT", "/app-groups/prod", {
    ...(await tenantry.group()),
    id: "prod",
    promote_from: "dev",
    ...more,
  });
  const { git } = await tenantry.api<Plane>("GET", "/app-planes/seoul");
  await tenantry.api("PUT", "/app-planes/live", { app_group: "prod", git: { ...git, path: "live" } });
  await tenantry.api("PUT", "/tenants/acme", { app_plane: "live" });
  await expect.poll(async () => (await tenantry.tenant("acme")).status).toBe("SUCCESS");
}

async function releaseInDev(tenantry: Tenantry, tags: object) {
  const { number } = await tenantry.api<Deployment>("POST", "/app-groups/dev/deployments", { tags });
  const read = () => tenantry.api<Deployment>("GET", `/app-groups/dev/deployments/${number}`);
  await expect.poll(async () => (await read()).status).toBe("RELEASED");
}

async function deploy(page: Page, group: string, image: string, tag: string) {
  await button(page, `Deploy to ${group}`).click();
  await page.getByLabel(image, { exact: true }).selectOption(tag);
  const plan = page.getByRole("dialog").getByRole("listitem");
  await expect(plan.filter({ hasText: new RegExp(`tenants? updates? .*→ ${tag}`) })).toBeVisible();
  await button(page, "Deploy").click();
}

test("a tag is deployed, and only the release that was shown is promoted", async ({ page, open, tenantry }) => {
  await addProd(tenantry, { protected: true });
  await open("/pipeline");
  await deploy(page, "dev", "auth", NEW);
  await expect(card(page, "prod")).toContainText(`auth ${OLD} → ${NEW}`);
  expect(authInGit(tenantry, "tenants/tenant-a")).toContain(NEW);
  await inspect(page, "pipeline-chain");

  await button(page, "Promote to prod").click();
  await expect(page.getByRole("dialog")).toContainText("1 tenant updates auth-back");
  // The page does not hear of the next release in time, so it is the API that must refuse.
  const json = await tenantry.api<object>("GET", "/pipeline");
  await page.route("**/v1/pipeline", (route) => route.fulfill({ json }));
  await releaseInDev(tenantry, { search: "1.13.0" });
  await button(page, "Promote dev v2").click();
  await expect(page.getByRole("alert").first()).toContainText("dev has released version 3 since");
  await page.unrouteAll();
  await expect(button(page, "Promote dev v2")).toBeDisabled();
  await button(page, "Show the new plan").click();
  await expect(page.getByRole("dialog")).toContainText("→ 1.13.0");
  await page.getByRole("checkbox", { name: "auth" }).check();
  await page.getByLabel("Show the exact diff of").selectOption("acme");
  await expect(page.getByRole("region", { name: "Diff of acme" })).toContainText(NEW);
  await expect(page.getByRole("dialog")).not.toContainText("→ 1.13.0");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await inspect(page, "promote");
  await button(page, "Promote dev v3").click();
  await expect(card(page, "prod")).toContainText("Released: v2");
  expect(authInGit(tenantry, "live/acme")).toContain(NEW);
  const { items } = await tenantry.api<{ items: Stage[] }>("GET", "/pipeline");
  expect(items.find((it) => it.app_group === "prod")?.promotable).toEqual({ search: "1.13.0" });

  await button(page, "Promote to dev").click();
  await expect(page.getByLabel("Source group")).toHaveValue("prod");
  await expect(page.getByRole("dialog")).toContainText("1.13.0 → 1.12.3");
});

test("a hotfix passes a freeze and awaits two people, and the next is withdrawn", async ({ page, open, tenantry }) => {
  await addProd(tenantry, { strategy: { waves: [{ percent: 100, approvers: 2 }] } });
  await tenantry.api("PUT", "/app-groups/prod/freeze", { reason: "Year end" });
  await open("/pipeline");
  await expect(card(page, "prod")).toContainText("Year end");
  for (const [image, tag] of Object.entries({ auth: NEW, search: "1.13.0" })) {
    await deploy(page, "prod", image, tag);
    await button(page, "Do it anyway").click();
    await page.getByLabel("Reason for the hotfix").fill(`Leak & crash in ${image}`);
    await button(page, "Go on as a hotfix").click();
    await expect(page.getByRole("dialog")).toHaveCount(0);
  }
  await expect(card(page, "prod")).toContainText("Deployment 2 waits");
  await inspect(page, "pipeline-waiting");
  await button(page, "Withdraw deployment 2").click();
  await button(page, "Withdraw").click();
  await expect(card(page, "prod")).toContainText("withdrew it");
  await card(page, "prod").getByRole("link", { name: "Last deployments" }).click();
  await expect(row(page, "#2")).toContainText("Dropped");
  await expect(row(page, "#1")).toContainText("Hotfix: Leak & crash in auth");
  await inspect(page, "deployments");

  await link(page, "#1").click();
  await expect(page.getByText("This rollout is a deployment")).toBeVisible();
  await expect(row(page, "Wave 1")).toContainText("Needs 2 different people");
  await steer(page, "Approve wave 1");
  await expect(page.getByRole("status").filter({ hasText: "still awaits approval" })).toContainText("Approved by");
  await expect(pageStatus(page)).toHaveText("Awaiting approval");
  expect(authInGit(tenantry, "live/acme")).toContain(OLD);
  await inspect(page, "approvers");

  // A soak's `waiting_for` is about metrics.
  const path = new URL(page.url()).pathname.replace("/console", "");
  const rollout = await tenantry.api<Rollout>("GET", path);
  const json = { ...rollout, status: "RUNNING", soak_until: rollout.started_at, waiting_for: "errors: no data" };
  await page.route(`**/v1${path}`, (route) => route.fulfill({ json }));
  await expect(page.getByRole("status").filter({ hasText: "errors: no data" })).toContainText("The soak goes on");
});

test("delivery settings and gates are saved, and each save keeps the others", async ({ page, open, tenantry }) => {
  const save = async () => {
    await button(page, "Save").click();
    await expect(page.getByRole("dialog")).toHaveCount(0);
  };
  await addProd(tenantry, { promote_from: null });
  const prod = () => tenantry.api<Group>("GET", "/app-groups/prod");
  await open("/groups/prod");
  await button(page, "Settings").click();
  await page.getByLabel("Image to follow").selectOption("search");
  await button(page, "Follow search").click();
  await page.getByLabel("Takes").selectOption("pattern");
  await page.getByLabel("Range or pattern").fill("main-*");
  await page.getByLabel("Protected").check();
  await page.getByLabel("Tell people by").selectOption("slack");
  await page.getByLabel("Secret with the address").fill("releases");
  await inspect(page, "delivery");
  await save();

  await button(page, "Strategy").click();
  await button(page, "Add a wave").click();
  await page.getByLabel("Percent").fill("50");
  await page.getByLabel("Soak in seconds").fill("60");
  await page.getByLabel("Approvers").fill("2");
  await button(page, "Add a metric").click();
  await page.getByLabel("Name", { exact: true }).fill("errors");
  await page.getByLabel("Query").fill("sum(errors)\nor vector(0)");
  await page.getByLabel("Minimum").fill("0");
  await page.getByLabel("Maximum").fill("0.02");
  await page.getByLabel("Prometheus address").fill(tenantry.url);
  await inspect(page, "gates");
  await save();
  const metrics = [{ name: "errors", query: "sum(errors)\nor vector(0)", min: 0, max: 0.02 }];
  const strategy = { waves: [{ approvers: 2, metrics }], prometheus: { url: `${tenantry.url}/` } };
  const kept = { protected: true, notify: { slack: "releases" }, strategy };
  expect(await prod()).toMatchObject({ ...kept, follow: { search: { pattern: "main-*" } } });

  await button(page, "Strategy").click();
  await save();
  await button(page, "Settings").click();
  await page.getByLabel("Promote from").selectOption("dev");
  await page.getByLabel("Promote automatically").check();
  await save();
  expect(await prod()).toMatchObject({ ...kept, promote_from: "dev", auto_promote: true });
});

test("a limited role acts only in its groups, and is offered no hotfix", async ({ page, open, tenantry }) => {
  await addProd(tenantry);
  const permissions = ["save_groups", "set_tags", "propagate"];
  await tenantry.api("PUT", "/roles/keeper", { groups: ["tenantry-viewer"], permissions, app_groups: ["prod"] });
  // Started here, because nothing can be set up from outside once sign-in is on.
  const issuer = new Issuer();
  try {
    await issuer.start();
    await tenantry.start(["--empty", "--oidc-issuer", issuer.url, "--oidc-client-id", CLIENT_ID]);
    issuer.register(tenantry.url);
    await open("/pipeline");
    await signInAs(page, "viewer");
    await deploy(page, "prod", "auth", NEW);
    await expect(page.getByRole("alert")).toContainText("has not released");
    await expect(card(page, "dev").getByRole("button")).toHaveCount(0);
    await open("/groups/prod");
    await expect(button(page, "Propagate…")).toBeVisible();
    await open("/groups/dev");
    await expect(page.getByRole("rowheader").first()).toBeVisible();
    await expect(page.getByRole("main").locator("button, input, select")).toHaveCount(0);
  } finally {
    issuer.stop();
  }
});

test("a promoted group takes an untested template only after a warning", async ({ page, open, tenantry }) => {
  await addProd(tenantry);
  const commit = async () => (await tenantry.api<Group>("GET", "/app-groups/prod")).template.commit;
  const tested = await commit();
  tenantry.replaceByHand("default/apps/portal/hpa.yaml", /$/, "# untested\n");
  await open("/groups/prod");
  await button(page, "Settings").click();
  await expect(page.getByRole("dialog")).toContainText("The template stays at its commit");
  await page.getByLabel("Deadline in seconds").fill("600");
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 2")).toBeVisible();

  await button(page, "Refresh template…").click();
  await expect(page.getByRole("dialog")).toContainText("whether or not dev has released it");
  expect(await commit()).toBe(tested);
  await button(page, "Refresh template").click();
  await expect(page.getByText("Saved as version 3")).toBeVisible();
  expect(await commit()).not.toBe(tested);
});
