import { expect } from "@playwright/test";
import { button, heading, link, pageStatus, row, test } from "./support/fixtures";
import { addPair } from "./support/forms";
import { inspect } from "./support/inspect";

const TIERS = { basic: { apps: ["auth-back"] }, pro: { apps: ["auth-back", "portal", "c2c-park-back"] } };

test("tiers are edited, chosen and shown, and what a tier lacks is not behind", async ({ page, open, tenantry }) => {
  const before = await tenantry.group();
  await open("/groups/dev");
  await button(page, "Tiers").click();
  for (const [index, [name, { apps }]] of Object.entries(TIERS).entries()) {
    await button(page, "Add a tier").click();
    const tier = page.getByRole("group", { name: `Tier ${index + 1}` });
    await tier.getByLabel("Name").fill(name);
    for (const app of apps.slice(1)) await tier.getByLabel(app).check();
  }
  await addPair(page.getByRole("group", { name: "Tier 2" }), "variable", "seats", "4");
  await page.getByLabel("Default tier").selectOption("pro");
  await inspect(page, "tiers");
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 2")).toBeVisible();
  await button(page, "Strategy").click();
  await button(page, "Add a wave").click();
  await page.getByLabel("basic").check();
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 3")).toBeVisible();
  expect(await tenantry.group()).toMatchObject({
    tiers: { basic: { apps: [] }, pro: { apps: ["c2c-park-back", "portal"], vars: { seats: 4 } } },
    default_tier: "pro",
    strategy: { waves: [{ tiers: ["basic"] }] },
    vars: before.vars,
  });
  await tenantry.saveApp("portal", {}, { strategy: null });
  await tenantry.rollOut();

  tenantry.addClaimByHand("tenant-a", "portal");
  await open("/tenants/tenant-a");
  await button(page, "Tier and values…").click();
  await page.getByRole("combobox", { name: "Tier" }).selectOption("basic");
  await button(page, "Show the plan").click();
  await expect(page.getByRole("dialog")).toContainText("Loses portal");
  await expect(button(page, "Apply")).toBeDisabled();
  await inspect(page, "values");
  await page.getByLabel("I confirm this removal").check();
  await button(page, "Apply").click();
  await expect.poll(() => tenantry.tenantsWith("portal")).toEqual(["tenant-b", "tenant-c"]);
  await link(page, "History").click();
  await expect(row(page, "tier – → basic")).toContainText("Tier changed");
  await expect(row(page, "Removed portal")).toContainText(tenantry.tenantsGit("rev-parse", "--short=12", "main"));
  await inspect(page, "tenant-changes");

  await link(page, "Fleet").first().click();
  await page.getByRole("combobox", { name: "Tier" }).selectOption("basic");
  await expect(page.getByRole("rowheader").getByRole("link")).toHaveText(["tenant-a"]);
  await expect(row(page, "tenant-a")).toContainText("Up to date");
  await expect(row(page, "tenant-a")).not.toContainText("Not added yet");

  await inspect(page, "fleet-tiers");

  await button(page, "New tenant").click();
  const dialog = page.getByRole("dialog");
  await dialog.getByLabel("ID", { exact: true }).fill("small");
  await dialog.getByLabel("Tier").selectOption("basic");
  await dialog.getByLabel("only in a window").check();
  await dialog.getByLabel("Sat").check();
  await dialog.getByLabel("Opens", { exact: true }).fill("02:00");
  await dialog.getByLabel("Closes").fill("05:00");
  await dialog.getByLabel("Time zone").fill("Asia/Seoul");
  await button(page, "Create").click();
  await expect(page.getByText("Sat 02:00–05:00 Asia/Seoul")).toBeVisible();
  await expect(pageStatus(page)).toHaveText("Up to date");
  // The tier names no app, so these are the required ones.
  expect(tenantry.tenantsGit("ls-tree", "--name-only", "main:tenants/small/apps")).toBe("auth-back\ngateway");
});

test("a rollout passes by a closed window and a suspended tenant", async ({ page, open, tenantry }) => {
  const inThreeDays = new Date(Date.now() + 3 * 86_400_000).toUTCString().slice(0, 3);
  await open("/tenants/tenant-a");
  await button(page, "Window…").click();
  await page.getByLabel("only in a window").check();
  await page.getByLabel(inThreeDays, { exact: true }).check();
  await page.getByLabel("Opens", { exact: true }).fill("02:00");
  await page.getByLabel("Closes").fill("05:00");
  await inspect(page, "window");
  await button(page, "Save").click();
  await expect(page.getByText(`${inThreeDays} 02:00–05:00`)).toBeVisible();

  await open("/tenants/tenant-b");
  await button(page, "Suspend…").click();
  await expect(page.getByRole("list", { name: "Plan for tenant-b" })).toContainText("Is suspended");
  await page.getByLabel("Reason").fill("unpaid");
  await button(page, "Suspend").click();
  await expect(page.getByRole("dialog")).toContainText("cannot be stopped");
  await page.getByLabel("Leave the running pods").check();
  await button(page, "Suspend").click();
  await expect(pageStatus(page)).toHaveText("Suspended");
  expect(tenantry.tenantsGit("ls-tree", "-r", "main:tenants/tenant-b")).toContain("tenantry-suspended.yaml");

  await tenantry.saveApp("portal", { is_use: false });
  await open("/groups/dev");
  await button(page, "Propagate…").click();
  await expect(page.getByRole("dialog")).toContainText("Skipped (suspended)");
  await button(page, "Propagate version 2").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  await expect(row(page, "tenant-a")).toContainText("Deferred");
  await expect(row(page, "tenant-b")).toContainText("Suspended");
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-a", "tenant-b"]);

  await link(page, "Fleet").click();
  await expect(button(page, "Suspended 1")).toBeVisible();
  await expect(row(page, "tenant-a")).toContainText("Deferred");
  await link(page, "tenant-a").click();
  await expect(page.getByRole("status").filter({ hasText: "A change waits" })).toContainText("Opens");
  await expect(page.getByText("Waiting for", { exact: true })).toBeHidden();
  await inspect(page, "deferred");
  await button(page, "Skip the window…").click();
  await expect(page.getByRole("dialog")).toContainText("Loses portal");
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-a", "tenant-b"]);
  await button(page, "Skip the window").click();
  await expect.poll(() => tenantry.tenantsWith("portal")).toEqual(["tenant-b"]);

  await open("/tenants/tenant-b");
  await button(page, "Resume…").click();
  await expect(page.getByRole("dialog")).toContainText(/Resumes.*Loses portal/);
  await button(page, "Resume").click();
  await expect(pageStatus(page)).toHaveText("Up to date");
  expect(tenantry.tenantsWith("portal")).toEqual([]);

  await tenantry.saveApp("portal", { is_use: true });
  await open("/groups/dev");
  await button(page, "Propagate…").click();
  await page.getByLabel("Ignore windows").check();
  await button(page, "Propagate version 3").click();
  await expect.poll(() => tenantry.tenantsWith("portal")).toEqual(["tenant-a", "tenant-b", "tenant-c"]);
});

test("a freeze refuses a change until it is ignored, which the audit log shows", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await button(page, "Freeze…").click();
  await page.getByLabel("Reason").fill("year end");
  await button(page, "Freeze").click();
  await expect(page.getByRole("status").filter({ hasText: "dev is frozen" })).toContainText("year end");

  await open("/tenants/tenant-a");
  await button(page, "Tier and values…").click();
  await page.getByLabel("Environment").fill("staging");
  await button(page, "Show the plan").click();
  await expect(page.getByRole("dialog")).toContainText("New values in");
  await button(page, "Apply").click();
  await expect(page.getByRole("dialog", { name: "The group is frozen" })).toContainText("year end");
  await inspect(page, "frozen");
  await button(page, "Leave it").click();
  await expect(page.getByRole("alert")).toContainText("year end");
  expect((await tenantry.tenant("tenant-a")).env).not.toBe("staging");
  await button(page, "Apply").click();
  await button(page, "Do it anyway").click();
  await expect(page.getByRole("dialog")).toHaveCount(0);
  await expect.poll(() => tenantry.tenantsGit("log", "-1", "-p", "main")).toContain("staging");

  await open("/groups/dev");
  await button(page, "Thaw…").click();
  await button(page, "Thaw").click();
  await expect(button(page, "Freeze…")).toBeVisible();
  expect(await tenantry.api("GET", "/app-groups/dev/freeze")).toBeNull();

  await link(page, "Audit log").click();
  await page.getByLabel("Search").fill("freeze ignored");
  await button(page, "Filter").click();
  await expect(page.locator("tbody tr")).toHaveText([/Change a tenant tenant-a.*Freeze ignored.*Accepted/]);
  await page.getByLabel("Search").clear();
  await page.getByLabel("Only refused requests").check();
  await page.getByLabel("Since").fill("2020-01-01T00:00");
  await button(page, "Filter").click();
  await expect(page.locator("tbody tr")).toHaveText([/Refused \(409\)/, /Refused \(409\)/]);
  await page.getByLabel("Until").fill("2020-01-02T00:00");
  await button(page, "Filter").click();
  await expect(heading(page, "No write matches")).toBeVisible();
});

test("one tenant is upgraded alone, and the fleet at a date shows what it had", async ({ page, open, tenantry }) => {
  const earlier = new Date().toISOString();
  const oldTag = (await tenantry.tenant("tenant-a")).tags["auth-back"]!;
  await tenantry.saveApp("auth", { tag: "1.1.0-RELEASE" });
  await open("/tenants/tenant-a");
  await button(page, "Upgrade…").click();
  await expect(page.getByRole("dialog")).toContainText("Updates auth-back");
  await button(page, "Upgrade").click();
  const rollout = (tenant: string) => tenantry.fileInGit(`${tenant}/apps/auth-back/rollout.yaml`);
  await expect.poll(() => rollout("tenant-a")).toContain("auth:1.1.0-RELEASE");
  expect(rollout("tenant-b")).toContain(`auth:${oldTag}`);

  await open("/tenants/tenant-b");
  await button(page, "Set an exception for auth-back").click();
  await page.getByLabel("Tag", { exact: true }).fill("1.1.0-RELEASE");
  await page.getByLabel("Until the group passes it").check();
  await button(page, "Show the plan").click();
  await button(page, "Apply").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(row(page, "auth-back")).toContainText("Until the group passes it");
  expect((await tenantry.tenant("tenant-b")).exceptions["auth-back"]).toMatchObject({ until_passed: true });

  await open(`/tenants?at=${earlier}`);
  await expect(row(page, "tenant-a")).toContainText(`dev v1–${oldTag}`);
  await inspect(page, "past-fleet");
  await page.getByLabel("When").fill("2099-01-01T00:00");
  await expect(row(page, "tenant-a")).toContainText("dev v2–1.1.0-RELEASE");
});

test("a group's saves send back the fields that the console does not know", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("portal", {}, { tiers: TIERS });
  const group = await tenantry.group();
  const unknown = { novel: 1, strategy: { novel: 2 }, tiers: { pro: { ...TIERS.pro, novel: 3 } } };
  await page.route("**/v1/app-groups/dev", (route) => route.fulfill({ json: { ...group, ...unknown } }));
  await open("/groups/dev");
  for (const dialog of ["Settings", "Strategy", "Tiers"]) {
    await button(page, dialog).click();
    const [request] = await Promise.all([
      page.waitForRequest((request) => request.method() === "PUT"),
      button(page, "Save").click(),
    ]);
    expect(request.postDataJSON(), dialog).toMatchObject({ ...unknown, tiers: { pro: { novel: 3 } } });
  }
});
