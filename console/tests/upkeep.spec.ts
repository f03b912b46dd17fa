import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { button, link, pageStatus, row, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

const AUTH = "apps/auth-back/rollout.yaml";

test("a template change is checked, planned and upgraded, and a conflict is settled", async ({
  page,
  open,
  tenantry,
}) => {
  tenantry.replaceByHand(`default/${AUTH}`, "maxUnavailable: 0", "maxUnavailable: 1");
  tenantry.replaceByHand(`tenant-b/${AUTH}`, "maxUnavailable: 0", "maxUnavailable: 2");
  await open("/groups/dev");
  await button(page, "Refresh template").click();
  await expect(page.getByText("Saved as version 2")).toBeVisible();
  await link(page, "See the checks").click();
  await expect(row(page, `tenants/default/${AUTH}:`)).toContainText("maxUnavailable");
  await inspect(page, "template-checks");
  await link(page, "Plan").click();
  await expect(page.getByText("Tenants behind the template: 3")).toBeVisible();

  await button(page, "Upgrade…").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("alert")).toContainText(/1 tenant would fail.*tenant-b.*rollout.yaml/);
  await dialog.getByLabel("Show the exact diff of").selectOption("tenant-a");
  await expect(dialog.getByText(/^\+\s+maxUnavailable: 1/)).toBeVisible();
  await inspect(page, "upgrade");
  await button(page, "Upgrade").click();
  await expect(pageStatus(page)).toHaveText("Failed");
  await expect(page.getByText("This rollout is an upgrade")).toBeVisible();

  await button(page, "Retry tenant-b").click();
  await page.getByLabel("In a conflict with a hand edit").selectOption("template");
  await expect(dialog).toContainText("Upgrades apps/auth-back");
  await inspect(page, "retry-conflict");
  await dialog.getByRole("button", { name: "Retry", exact: true }).click();
  await expect.poll(() => tenantry.tenantsGit("show", `main:tenants/tenant-b/${AUTH}`)).toContain("maxUnavailable: 1");
});

test("drift is shown and mended, and a forgotten tenant is adopted again", async ({ page, open, tenantry }) => {
  tenantry.replaceByHand("tenant-a/applicationset.yaml", /.*app: portal\n.*\n/, "");
  tenantry.setAuthTagByHand("tenant-c", "1.1.0-RELEASE");
  await open("/planes/seoul/drift");
  await expect(row(page, "Missing entry")).toContainText("apps/portal");
  await expect(row(page, "Hand edit")).toContainText("tenant-c");
  await inspect(page, "drift");
  await button(page, "Put back what is missing…").click();
  await expect(page.getByRole("dialog").locator("tbody tr")).toHaveText([/tenant-a.*apps\/portal/]);
  await inspect(page, "drift-fix");
  await button(page, "Put back what is missing").click();
  await expect(page.getByText("The fix has started")).toBeVisible();
  await tenantry.untilSettled();
  await button(page, "Compare again").click();
  await expect(row(page, "Missing entry")).toHaveCount(0);
  expect(tenantry.fileInGit("tenant-a/applicationset.yaml")).toContain("app: portal");

  const head = tenantry.tenantsGit("rev-parse", "main");
  await link(page, "tenant-c").click();
  await button(page, "Forget…").click();
  await button(page, "Forget").click();
  await expect(page.getByText("2 tenants")).toBeVisible();
  await page.request.post(`${tenantry.url}/v1/tenants/tenant-b/forget`, { failOnStatusCode: true });
  await open("/planes/seoul/adoption");
  await expect(row(page, "tenant-c")).toContainText("auth-back: 1.1.0-RELEASE");
  await button(page, "Adopt 2 tenants…").click();
  await inspect(page, "adopt");
  // Someone else is quicker with one, which is then on no list of folders to adopt.
  await tenantry.api("POST", "/app-planes/seoul/adopt", { tenants: ["tenant-b"] });
  await button(page, "Adopt 2 tenants").click();
  await expect(page.getByText("Adopted 1 tenant.")).toBeVisible();
  await expect(page.getByRole("alert")).toContainText("tenant-b: there is a tenant tenant-b already");
  await inspect(page, "adoption");
  expect(await tenantry.tenant("tenant-c")).toMatchObject({ adopted: true, protected: true });
  expect(tenantry.tenantsGit("rev-parse", "main")).toBe(head);

  await open("/tenants");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export records").click()]);
  const { items } = await tenantry.api<{ items: unknown[] }>("GET", "/export");
  expect(JSON.parse(readFileSync(await download.path(), "utf8"))).toEqual(expect.arrayContaining(items));
});

test("a group on a release tag shows when its line has a newer fix", async ({ page, open, tenantry }) => {
  const tag = (name: string) => tenantry.git(join(tenantry.exampleDir, "template.git"), "tag", "-am", name, name);
  ["v1.0.0", "v1.0.0-fix.260301", "v1.0.0-fix.260301.1", "v1.1.0-fix.260401"].forEach(tag);
  const { template } = await tenantry.group();
  await tenantry.saveApp("auth", {}, { template: { ...template, ref: "v1.0.0" } });
  await open("/groups/dev");
  await expect(page.getByText("The line v1.0.0 has a newer fix: v1.0.0-fix.260301.1")).toBeVisible();
});
