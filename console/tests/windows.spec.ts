// Whatever lets a waiting change start shows that very change first.
import { expect, type Page } from "@playwright/test";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { button, test } from "./support/fixtures";
import { submit } from "./support/forms";
import { inspect } from "./support/inspect";
import type { Tenantry } from "./support/tenantry";

const plan = (page: Page) => page.getByRole("list", { name: "Plan for tenant-a" });

async function turnOff(tenantry: Tenantry, app: string) {
  await tenantry.saveApp(app, { is_use: false });
  await tenantry.rollOut();
}

test.beforeEach(async ({ tenantry }) => {
  const day = new Date(Date.now() + 3 * 86_400_000).toUTCString().slice(0, 3).toLowerCase();
  const window = { days: [day], from: "02:00", to: "05:00", timezone: "UTC" };
  await tenantry.api("PATCH", "/tenants/tenant-a", { window });
  await tenantry.untilSettled();
});

test("removing a window shows the change that it lets start", async ({ page, open, tenantry }) => {
  await turnOff(tenantry, "portal");
  await open("/tenants/tenant-a");
  await button(page, "Window…").click();
  await page.getByLabel("only in a window").uncheck();
  await expect(plan(page)).toContainText("Loses portal");
  await inspect(page, "window-plan");
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-a"]);
  await submit(page);
  // A change of this file wakes the sweeper.
  writeFileSync(join(tenantry.exampleDir, "secrets.json"), "{}");
  await expect.poll(() => tenantry.tenantsWith("portal"), { timeout: 60_000 }).toEqual([]);
});

test("a window is not saved over a change that began to wait meanwhile", async ({ page, open, tenantry }) => {
  await open("/tenants/tenant-a");
  await button(page, "Window…").click();
  await page.getByLabel("only in a window").uncheck();
  await turnOff(tenantry, "portal");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toContainText("The plan has changed");
  await expect(plan(page)).toContainText("Loses portal");
  expect((await tenantry.tenant("tenant-a")).window).toBeTruthy();
  await submit(page);
  expect((await tenantry.tenant("tenant-a")).window).toBeFalsy();
});

test("skipping the window starts no other change than the one shown", async ({ page, open, tenantry }) => {
  await turnOff(tenantry, "reports");
  await open("/tenants/tenant-a");
  await button(page, "Skip the window…").click();
  await expect(plan(page)).toContainText("Loses reports");
  await turnOff(tenantry, "portal");
  await button(page, "Skip the window").click();
  await expect(page.getByRole("dialog")).toContainText("The plan has changed");
  await expect(plan(page)).toContainText("portal");
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-a"]);
  await submit(page, "Skip the window");
  await expect.poll(() => tenantry.tenantsWith("portal")).toEqual([]);
});
