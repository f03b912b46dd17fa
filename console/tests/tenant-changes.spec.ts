import { expect } from "@playwright/test";
import { button, link, pageStatus, row, steer, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

const HPA = "tenant-a/apps/portal/hpa.yaml";

test("hand edits are listed before an exception turns their app off", async ({ page, open, tenantry }) => {
  tenantry.replaceByHand(HPA, /maxReplicas: \d+/, "maxReplicas: 40");
  await open("/tenants/tenant-a");
  await button(page, "Set an exception for portal").click();
  await expect(button(page, "Show the plan")).toBeDisabled();
  await page.getByLabel("Tag", { exact: true }).fill("no-such-tag");
  await button(page, "Show the plan").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("alert")).toContainText(/This cannot be done.*no-such-tag/);
  await expect(button(page, "Apply")).toBeDisabled();

  await page.getByLabel("State").selectOption("Off");
  await button(page, "Show the plan").click();
  await expect(dialog).toContainText("Loses portal");
  await expect(dialog.getByRole("status").filter({ hasText: "Hand edits" })).toContainText("hpa.yaml");
  await expect(page.getByLabel("I confirm this removal")).toHaveCount(0);
  await inspect(page, "exception-edits");
  expect((await tenantry.tenant("tenant-a")).exceptions).toEqual({});
  expect(tenantry.fileInGit(HPA)).toContain("maxReplicas: 40");

  // The claim comes after the last dry run, so the write is refused and the plan is read again.
  await page.route(/confirm_removal=false/, (route) => {
    tenantry.addClaimByHand("tenant-a", "portal");
    return route.continue();
  });
  await button(page, "Apply").click();
  await expect(dialog.getByRole("alert")).toContainText("volume claim");
  await page.getByLabel("I confirm this removal").check();
  await button(page, "Apply").click();
  await expect.poll(() => tenantry.tenantsWith("portal")).toEqual(["tenant-b", "tenant-c"]);
});

test("a retry can confirm the loss of hand edits alone", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("portal", { is_use: false }, { strategy: { waves: [{ percent: 100, approval: true }] } });
  await open(await tenantry.rollOut("propagate", "AWAITING_APPROVAL"));
  tenantry.replaceByHand(HPA, /maxReplicas: \d+/, "maxReplicas: 40");
  await steer(page, "Approve wave 1");
  await expect(pageStatus(page)).toHaveText("Failed");

  await open("/tenants/tenant-a");
  await button(page, "Retry tenant-a").click();
  await expect(page.getByRole("status").filter({ hasText: "Hand edits that" })).toContainText("hpa.yaml");
  await expect(button(page, "Retry")).toBeDisabled();
  await inspect(page, "retry-edits");
  await page.getByLabel("I confirm this removal").check();
  await button(page, "Retry").click();
  await expect.poll(() => tenantry.tenantsWith("portal")).toEqual([]);
});

test("an offboarding that has removed nothing is called off", async ({ page, open, tenantry }) => {
  const folder = () => tenantry.tenantsGit("rev-parse", "main:tenants/tenant-b");
  const before = folder();
  const bringGitBack = tenantry.takeGitDown();
  await open("/tenants/tenant-b");
  await expect(pageStatus(page)).toHaveText("Up to date");
  await expect(button(page, "Call off the offboarding…")).toHaveCount(0);
  await button(page, "Offboard…").click();
  await page.getByLabel("Type tenant-b to confirm").fill("tenant-b");
  await button(page, "Offboard").click();
  await expect(pageStatus(page)).toHaveText("Failed");

  await button(page, "Retry tenant-b").click();
  await expect(page.getByRole("dialog")).toContainText("Its folder in Git");
  await button(page, "Cancel").click();

  await button(page, "Call off the offboarding…").click();
  await expect(page.getByRole("dialog")).toContainText("No change to apps");
  await inspect(page, "call-off");
  await button(page, "Call off the offboarding").click();
  await expect(pageStatus(page)).toHaveText("Up to date");
  await expect(button(page, "Offboard…")).toBeVisible();
  bringGitBack();
  expect(folder()).toBe(before);
});

test("the history and the audit log name each step, and can be searched", async ({ page, open, tenantry }) => {
  const tenant = "/tenants/tenant-a";
  await tenantry.api("PATCH", tenant, { display_name: "Acme" });
  await tenantry.api("PUT", `${tenant}/pin`, { reason: "Audit week" });
  await tenantry.api("DELETE", `${tenant}/pin`);
  await tenantry.saveApp("reports", { tag: "3.1.0" });
  await tenantry.rollOut();
  await tenantry.api("POST", "/app-groups/dev/rollback", {});
  await expect.poll(async () => (await tenantry.tenant("tenant-a")).group_version).toBe(3);
  await tenantry.untilSettled();

  await open(tenant);
  await button(page, "Roll back…").click();
  await expect(page.getByRole("dialog")).toContainText("Updates reports 3.0.0 → 3.1.0");
  await button(page, "Roll back").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await tenantry.untilSettled();
  await link(page, "History").click();
  const steps = [
    "Rolled back alone",
    "Rollback",
    "Propagation",
    "Unpinned",
    "Pinned",
    "Details edited",
    "Onboarded",
    "Created",
  ];
  await expect(page.getByRole("rowheader")).toHaveText(steps.map((step) => new RegExp(`^${step}`)));
  await expect(row(page, "Rolled back alone")).toContainText(tenantry.tenantsGit("rev-parse", "--short=12", "main"));
  await page.getByRole("searchbox").fill("audit week");
  await expect(page.getByRole("rowheader")).toHaveText([/^Unpinned/, /^Pinned/]);

  await open("/audit?q=roll+back");
  await expect(page.locator("tbody tr")).toHaveText([
    /Roll back a tenant tenant-a\s*POST/,
    /Roll back a tenant tenant-a\s*Plan only/,
    /Roll back a tenant tenant-a\s*Plan only/,
    /Roll back a group dev/,
  ]);
  await inspect(page, "audit-search");
});

const CATCHING_UP = [
  { command: "Unpin", hold: { path: "pin", body: { reason: "audit" } } },
  { command: "Resume", hold: { path: "suspension", body: { reason: "unpaid", leave_pods: true } } },
];

for (const { command, hold } of CATCHING_UP)
  test(`${command} brings no rollout along that its plan did not show`, async ({ page, open, tenantry }) => {
    await tenantry.api("PUT", `/tenants/tenant-a/${hold.path}`, hold.body);
    await tenantry.untilSettled();
    await open("/tenants/tenant-a");
    await button(page, `${command}…`).click();
    await expect(button(page, command)).toBeEnabled();
    await tenantry.saveApp("portal", { is_use: false });
    await tenantry.rollOut();
    await button(page, command).click();
    await expect(page.getByRole("dialog")).toContainText(/Loses portal.*The plan has changed/);
    expect(tenantry.tenantsWith("portal")).toEqual(["tenant-a"]);
    await button(page, command).click();
    await expect.poll(() => tenantry.tenantsWith("portal")).toEqual([]);
  });

test("an upgrade brings no save along that its plan did not show", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("auth", { tag: "1.1.0-RELEASE" });
  await open("/tenants/tenant-a");
  await button(page, "Upgrade…").click();
  await expect(page.getByRole("dialog")).toContainText("Updates auth-back");
  await tenantry.saveApp("portal", { is_use: false });
  await button(page, "Upgrade").click();
  await expect(page.getByRole("dialog")).toContainText(/Loses portal.*The plan has changed/);
  expect(tenantry.tenantsWith("portal")).toContain("tenant-a");
});
