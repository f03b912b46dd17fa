import { expect } from "@playwright/test";
import { button, link, pageStatus, row, test } from "./support/fixtures";

test("a tenant is offboarded only by its typed name, and not while protected", async ({ page, open, tenantry }) => {
  await tenantry.api("PUT", "/tenants/tenant-c", { app_plane: "seoul", protected: true });
  await open("/tenants/tenant-c");
  await button(page, "Offboard…").click();
  await expect(page.getByRole("dialog")).toContainText("This tenant is protected");
  await expect(button(page, "Offboard")).toBeDisabled();
  await button(page, "Cancel").click();

  await button(page, "Edit").click();
  await page.getByLabel("Protected").uncheck();
  await button(page, "Save").click();
  await expect(page.getByText("Protected")).toHaveCount(0);

  await button(page, "Offboard…").click();
  await expect(page.getByRole("dialog")).toContainText("Its folder in Git: auth-back");
  await page.getByLabel("Type tenant-c to confirm").fill("tenant-b");
  await expect(button(page, "Offboard")).toBeDisabled();
  await page.getByLabel("Type tenant-c to confirm").fill("tenant-c");
  await button(page, "Offboard").click();
  await expect(pageStatus(page)).toHaveText("Deleted");
  expect(tenantry.tenantsGit("ls-tree", "--name-only", "main:tenants")).not.toContain("tenant-c");

  await link(page, "History").click();
  await expect(page.getByRole("rowheader").first()).toContainText("Offboarding");
  await link(page, "Audit log").click();
  await expect(row(page, "DELETE /v1/tenants/tenant-c")).toContainText("Accepted (202)");
});

test("variables keep their types through a form", async ({ page, open, tenantry }) => {
  const vars = { count: 8, digits: "8", version: "1.10", flag: true, word: "true", query: "a=b", padded: " x " };
  const plane = await tenantry.api<object>("GET", "/app-planes/seoul");
  await tenantry.api("PUT", "/app-planes/seoul", { ...plane, vars, leftovers: [] });
  await open("/planes/seoul");
  await button(page, "Edit").click();
  await page.getByLabel("Environment").fill("staging");
  await button(page, "Save").click();
  await expect(page.getByRole("dialog")).toBeHidden();
  expect(await tenantry.api("GET", "/app-planes/seoul")).toEqual({ ...plane, vars, leftovers: [], env: "staging" });

  const before = await tenantry.group();
  await open("/groups/dev");
  await button(page, "Settings").click();
  await page.getByLabel("Environment").fill("staging");
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 2")).toBeVisible();
  expect(await tenantry.group()).toMatchObject({
    env: "staging",
    vars: before.vars,
    docker_infos: before.docker_infos,
  });
});
