import { expect } from "@playwright/test";
import { button, heading, link, pageStatus, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

const AUTH = "apps/auth-back/rollout.yaml";

test("a rollback shows its plan first, and a volume claim needs a tick", async ({ page, open, tenantry }) => {
  await tenantry.api("PUT", "/tenants/tenant-c/pin", { reason: "Audit week" });
  await tenantry.saveApp("notifier", { is_use: true });
  const rollout = await tenantry.rollOut();
  await tenantry.saveApp("reports", { tag: "3.1.0" });
  tenantry.addClaimByHand("tenant-a", "notifier");
  const head = tenantry.tenantsGit("rev-parse", "main");

  await open(rollout);
  await button(page, "Roll back…").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem")).toHaveText([
    /v2 → v4 \(a copy of v1\)\s*2 tenants lose notifier\s*tenant-a, tenant-b/,
    /v1\s*Skipped \(pinned\)\s*tenant-c/,
  ]);
  await expect(dialog).toContainText("Version 3 was never rolled out");
  await expect(dialog.getByRole("status").filter({ hasText: "Hand edits" })).toContainText("claim.yaml");
  await expect(page.getByLabel("I confirm this removal")).toHaveAccessibleDescription(/volume claim/);
  await expect(button(page, "Roll back")).toBeDisabled();
  await inspect(page, "rollback-removal");
  await page.getByLabel("Show the exact diff of").selectOption("tenant-a");
  await expect(page.getByRole("region", { name: "Diff of tenant-a" })).toContainText(
    /claim\.yaml\s*\+\+\+ \/dev\/null.*-kind: \(hidden\)/s,
  );
  expect(tenantry.tenantsGit("rev-parse", "main")).toBe(head);

  // A tick is for one plan.
  await page.getByLabel("I confirm this removal").check();
  await tenantry.saveApp("search", { tag: "1.13.0" });
  await button(page, "Roll back").click();
  await expect(dialog.getByRole("alert")).toContainText("saved again");
  await expect(button(page, "Roll back")).toBeDisabled();
  await page.getByLabel("I confirm this removal").check();
  await button(page, "Roll back").click();
  await expect(heading(page, "Rollout of dev v5")).toBeVisible();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  expect(tenantry.tenantsWith("notifier")).toEqual([]);

  await link(page, "dev").click();
  await expect(heading(page, "dev")).toBeVisible();
  await button(page, "Roll back…").click();
  await expect(dialog.getByRole("alert")).toContainText(/This cannot be done.*is a rollback itself/);
  await expect(button(page, "Roll back")).toBeDisabled();
  await inspect(page, "rollback-refused");
});

test("one app goes back, and a later deployment stays", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("reports", { tag: "3.1.0" });
  await tenantry.rollOut();
  await tenantry.saveApp("auth", { tag: "1.1.0-RELEASE" });
  await tenantry.rollOut();
  const head = tenantry.tenantsGit("rev-parse", "main");

  await open("/groups/dev");
  await button(page, "Roll back…").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("3 tenants update auth-back 1.1.0-RELEASE → 1.0.0-RELEASE");
  await page.getByLabel("What goes back").selectOption("reports");
  await expect(dialog.getByRole("listitem")).toHaveText([
    /v3 → v4 \(v3 with reports taken back\)\s*3 tenants update reports 3.1.0 → 3.0.0\s*tenant-a/,
  ]);
  await inspect(page, "rollback-app");
  await button(page, "Roll back").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  await expect(page.getByText("This is a rollback")).toBeVisible();
  await expect(page.getByText("Only reports goes back")).toBeVisible();
  await expect(link(page, "See the rollout that it undoes")).toHaveCount(0);

  const added = tenantry.tenantsGit("diff", head, "main").match(/^\+ .*/gm) ?? [];
  expect(added.filter((line) => line.includes("3.0.0"))).toHaveLength(3);
  expect(tenantry.fileInGit(`tenant-b/${AUTH}`)).toContain("auth:1.1.0-RELEASE");
  await open("/tenants");
  await expect(button(page, "Up to date 3")).toBeVisible();
});

test("an upgrade is rolled back, with a side for a later hand edit", async ({ page, open, tenantry }) => {
  tenantry.replaceByHand(`default/${AUTH}`, "maxUnavailable: 0", "maxUnavailable: 1");
  await tenantry.saveApp("auth", {});
  const upgrade = await tenantry.rollOut("upgrade");
  tenantry.replaceByHand(`tenant-b/${AUTH}`, "maxUnavailable: 1", "maxUnavailable: 2");

  await open(upgrade);
  await button(page, "Roll back…").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("alert")).toContainText(/1 tenant would fail.*tenant-b/);
  await page.getByLabel("In a conflict with a hand edit").selectOption("Take the earlier version’s side");
  await expect(dialog).toContainText("3 tenants revert apps/auth-back");
  await page.getByLabel("In a conflict with a hand edit").selectOption("Fail the tenant");
  await button(page, "Roll back").click();
  await expect(pageStatus(page)).toHaveText("Failed");
  expect(tenantry.fileInGit(`tenant-a/${AUTH}`)).toContain("maxUnavailable: 0");

  await button(page, "Retry tenant-b").click();
  await page.getByLabel("In a conflict with a hand edit").selectOption("template");
  await expect(dialog).toContainText("Reverts apps/auth-back");
  await button(page, "Retry").click();
  await expect.poll(() => tenantry.fileInGit(`tenant-b/${AUTH}`)).toContain("maxUnavailable: 0");
});

test("an empty wave says why it waits, and an app's rollback skips those who never got it", async ({
  page,
  open,
  tenantry,
}) => {
  const strategy = { waves: [{ labels: { ring: "Canary" }, soak_seconds: 1 }] };
  await tenantry.saveApp("reports", { tag: "3.1.0" }, { strategy });
  await open(await tenantry.rollOut("propagate", "AWAITING_APPROVAL"));
  await expect(page.getByRole("status").filter({ hasText: "Why this needs approval" })).toContainText(/wave 1/i);
  await inspect(page, "empty-wave");
  await button(page, "Roll back…").click();
  await page.getByLabel("What goes back").selectOption("reports");
  await expect(page.getByRole("dialog").getByRole("listitem")).toHaveText([/Skipped \(not affected\)\s*tenant-a/]);
});

test("an automatic rollback names the app that it left on", async ({ page, open, tenantry }) => {
  tenantry.addClaimByHand("default", "notifier");
  tenantry.setAuthTagByHand("tenant-c", "9.9.9-hotfix");
  await tenantry.saveApp("notifier", { is_use: true });
  await tenantry.saveApp("auth", { tag: "1.1.0-RELEASE" }, { strategy: { waves: [], auto_rollback: true } });
  await open(await tenantry.rollOut("propagate", "ROLLED_BACK"));
  await link(page, "See the rollback").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  await expect(page.getByRole("status").filter({ hasText: "does not come back" })).toContainText("notifier");
  expect(tenantry.tenantsWith("notifier")).toEqual(["tenant-a", "tenant-b"]);
  expect(tenantry.fileInGit(`tenant-a/${AUTH}`)).toContain("auth:1.0.0-RELEASE");
});
