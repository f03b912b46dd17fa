import { expect, type Page } from "@playwright/test";
import { readFileSync } from "node:fs";
import { button, heading, pageStatus, row, steer, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

async function planAndApply(page: Page, effect: string) {
  await button(page, "Show the plan").click();
  await expect(page.getByRole("list", { name: "Plan for" })).toContainText(effect);
  await button(page, "Apply").click();
}

test("pins and exceptions are marked in the fleet and in its CSV", async ({ page, open, tenantry }) => {
  await tenantry.api("PUT", "/tenants/tenant-b", { ...(await tenantry.tenant("tenant-b")), display_name: '=T("x")' });
  await open("/tenants/tenant-a");
  await button(page, "Pin…").click();
  await page.getByLabel("Reason").fill("Audit week");
  await inspect(page, "pin");
  await button(page, "Pin").click();
  await expect(page.getByRole("status").filter({ hasText: "Pinned by" })).toContainText("Audit week");

  tenantry.addClaimByHand("tenant-b", "portal");
  await open("/tenants/tenant-b");
  await button(page, "Set an exception for auth-back").click();
  await expect(page.getByLabel("State").getByRole("option")).toHaveText(["As in the group", "On"]);
  await page.getByLabel("Tag", { exact: true }).fill("1.1.0-RELEASE");
  await planAndApply(page, "Updates auth-back 1.0.0-RELEASE → 1.1.0-RELEASE");
  await button(page, "Set an exception for notifier").click();
  await page.getByLabel("State").selectOption("On");
  await planAndApply(page, "Gains notifier");
  await button(page, "Set an exception for portal").click();
  await page.getByLabel("State").selectOption("Off");
  await button(page, "Show the plan").click();
  await expect(page.getByLabel("I confirm this removal")).toHaveAccessibleDescription(/volume claim/);
  await expect(button(page, "Apply")).toBeDisabled();
  await inspect(page, "exception");
  await page.getByLabel("I confirm this removal").check();
  await button(page, "Apply").click();
  await expect(row(page, "portal")).toContainText("off (Exception)");
  expect(tenantry.tenantsWith("notifier")).toEqual(["tenant-b"]);
  await inspect(page, "tenant-exceptions");

  await tenantry.saveApp("reports", { tag: "3.1.0" });
  await tenantry.api("POST", "/app-groups/dev/propagate", {});
  await open("/tenants");
  await expect(row(page, "tenant-a")).toContainText("Pinned");
  await expect(row(page, "tenant-b")).toContainText(/Up to date.*1.1.0-RELEASE \(Exception\)/);
  await expect(button(page, "Up to date 2")).toBeVisible();
  await expect(page.locator("td .tag:is(.add, .remove, .retag)")).toHaveCount(0);
  await inspect(page, "fleet-marks");
  await page.getByRole("searchbox").fill("tenant-b");
  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export CSV").click()]);
  const [head, line, ...rest] = readFileSync(await download.path(), "utf8").split("\n");
  expect(head).toContain('\uFEFF"tenant","name","plane","tier","status","version","pin","auth-back"');
  expect(line).toContain(`"tenant-b","'=T(""x"")","seoul","","Up to date","2","","1.1.0-RELEASE (exception)"`);
  expect(line).toContain(`"off (exception)","on","'3.1.0"`);
  expect(rest).toEqual([""]);

  const reports = async () => (await tenantry.tenant("tenant-a")).tags.reports;
  await open("/tenants/tenant-a");
  await button(page, "Unpin…").click();
  await expect(page.getByRole("dialog")).toContainText("Updates reports 3.0.0 → 3.1.0");
  await inspect(page, "unpin");
  await button(page, "Unpin").click();
  await expect(pageStatus(page)).toHaveText("Up to date");
  expect(await reports()).toBe("3.1.0");
  await button(page, "Roll back…").click();
  await expect(page.getByRole("dialog")).toContainText("Updates reports 3.1.0 → 3.0.0");
  await inspect(page, "tenant-rollback");
  await button(page, "Roll back").click();
  await expect.poll(reports).toBe("3.0.0");

  await open("/tenants/tenant-b");
  await button(page, "Clear the exception for notifier").click();
  await expect(page.getByRole("dialog")).toContainText("Loses notifier");
  await button(page, "Clear").click();
  await expect.poll(() => tenantry.tenantsWith("notifier")).toEqual([]);
});

test("a moved plane leads to its plan, and a retry can confirm a removal", async ({ page, open, tenantry }) => {
  const { template, registry, docker_infos, apps } = await tenantry.group();
  await tenantry.api("PUT", "/app-groups/lean", {
    template,
    registry,
    docker_infos: docker_infos.filter((info) => info.template_dir !== "portal"),
    apps,
    strategy: { waves: [{ percent: 100, approval: true }] },
  });
  await open("/planes/seoul");
  await button(page, "Edit").click();
  await page.getByLabel("App group").selectOption("lean");
  await button(page, "Save").click();
  await expect(heading(page, "lean")).toBeVisible();
  await expect(page.getByText(/tenants? loses? portal/)).toBeVisible();
  await inspect(page, "plan-tab");
  await button(page, "Propagate…").click();
  await button(page, "Propagate version 1").click();
  await expect(pageStatus(page)).toHaveText("Awaiting approval");

  // The claim comes after the plan, so nobody has confirmed its removal.
  tenantry.addClaimByHand("tenant-a", "portal");
  await steer(page, "Approve wave 1");
  await expect(pageStatus(page)).toHaveText("Failed");
  await button(page, "Retry tenant-a").click();
  await page.getByLabel("I confirm this removal").check();
  await inspect(page, "retry-removal");
  await button(page, "Retry").click();
  await expect.poll(() => tenantry.tenantsWith("portal")).not.toContain("tenant-a");
  await steer(page, "Retry the failed");
  await expect(pageStatus(page)).toHaveText("Succeeded");
});
