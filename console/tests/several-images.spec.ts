import { expect } from "@playwright/test";
import { appSwitch, button, pageStatus, row, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

const ORDERS = "main:tenants/tenant-a/apps/orders";

test("a shared image moves in each app, and a second image moves alone", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await page.getByLabel("Tag of orders-worker/orders").selectOption("4.2.0");
  await expect(page.getByLabel("Tag of orders", { exact: true })).toHaveValue("4.2.0");
  await page.getByLabel("Tag of orders/orders-migrate").selectOption("42");
  await inspect(page, "several-images");
  await button(page, "Review and save").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem")).toHaveText([/orders.*4.1.0 → 4.2.0/, /orders-migrate.*41 → 42/]);
  await button(page, "Save").click();
  await button(page, "Propagate…").click();
  await expect(dialog).toContainText("orders/orders-migrate 41 → 42");
  await button(page, "Propagate version 2").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  expect(tenantry.tenantsGit("show", `${ORDERS}-worker/rollout.yaml`)).toContain("saas/dev/orders:4.2.0");
  expect(tenantry.tenantsGit("show", `${ORDERS}/migrate.yaml`)).toContain("saas/dev/orders-migrate:42");

  await open("/tenants/tenant-a");
  await button(page, "Set an exception for orders-migrate").click();
  await page.getByLabel("Tag", { exact: true }).fill("41");
  await button(page, "Show the plan").click();
  await button(page, "Apply").click();
  await expect(row(page, "orders 4.2.0, orders-migrate 41")).toContainText("Exception");
  expect(tenantry.tenantsGit("show", `${ORDERS}/migrate.yaml`)).toContain("saas/dev/orders-migrate:41");
});

test("an app with no image goes off only with those that need it", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await expect(page.getByText("No image of yours")).toBeVisible();
  await appSwitch(page, "redis").uncheck();
  await button(page, "Review and save").click();
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toContainText("redis cannot be off, because orders needs it");
  await page.keyboard.press("Escape");

  await page.getByRole("switch", { name: "orders", exact: true }).uncheck();
  await appSwitch(page, "orders-worker").uncheck();
  await button(page, "Review and save").click();
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 2")).toBeVisible();
  await tenantry.rollOut();
  expect(["redis", "orders", "orders-worker"].flatMap((app) => tenantry.tenantsWith(app))).toEqual([]);
});
