import { expect, type Page } from "@playwright/test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { appSwitch, button, heading, link, row, test } from "./support/fixtures";
import { field, submit } from "./support/forms";
import { inspect } from "./support/inspect";
import type { Tenantry } from "./support/tenantry";

const header = (page: Page) => page.locator(".page-header");
const entry = (page: Page, version: string) => page.getByRole("listitem").filter({ has: heading(page, version) });

test("the page, the list and the history say which version the tenants have", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await expect(header(page)).toContainText(/v1\s*Rolled out/);

  await tenantry.saveApp("portal", { is_use: false }, { strategy: { waves: [{ percent: 100, approval: true }] } });
  await open("/groups");
  await expect(row(page, "saas/dev/")).toContainText(/v2\s*Not propagated\s*v1/);
  await open("/groups/dev/history");
  await expect(page.getByText("Version 1 is the one that is rolled out")).toBeVisible();
  await expect(entry(page, "v2")).toContainText("Not propagated");
  await expect(entry(page, "v1")).toContainText("Rolled out");
  expect(tenantry.tenantsWith("portal")).toHaveLength(3);
  await inspect(page, "group-unpropagated");

  const rollout = await tenantry.rollOut("propagate", "AWAITING_APPROVAL");
  await expect(entry(page, "v2")).toContainText("Rolling out");
  await tenantry.api("POST", `${rollout}/approve?wave=1`);
  await expect(entry(page, "v2")).toContainText("Rolled out");
  await expect(entry(page, "v1")).not.toContainText("Rolled out");
  expect(tenantry.tenantsWith("portal")).toEqual([]);

  await tenantry.saveApp("portal", {}, { strategy: null });
  await page.reload();
  await expect(header(page)).toContainText(/v3\s*Needs no rollout/);
});

test("a save or a refresh that changes nothing says so", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await button(page, "Refresh template").click();
  await expect(page.getByText("The template has nothing new, so the group stays at version 1")).toBeVisible();
  await button(page, "Settings").click();
  await submit(page);
  await expect(page.getByText("Nothing was different, so the group stays at version 1")).toBeVisible();
  expect((await tenantry.group()).version).toBe(1);
});

test("a save whose reply is lost is found to be saved", async ({ page, open, tenantry }) => {
  await page.route(/\/v1\/app-groups\/dev(\/switch)?$/, async (route) => {
    if (route.request().method() === "GET") return route.continue();
    await route.fetch();
    await route.abort();
  });
  await open("/groups/dev");
  await appSwitch(page, "portal").uncheck();
  await button(page, "Review and save").click();
  await submit(page);
  await expect(page.getByText("Saved as version 2")).toBeVisible();
  await expect(page.getByText("not saved")).toBeHidden();

  await button(page, "Settings").click();
  await field(page, "Deadline in seconds").fill("600");
  await field(page.getByRole("group", { name: "Shared secrets" }), "reports").check();
  await submit(page);
  await expect(page.getByText("Saved as version 3")).toBeVisible();
  expect(await tenantry.group()).toMatchObject({ version: 3, deadline_seconds: 600, shared_secrets: ["reports"] });
});

/** Copies the registry's images to `saas/prod/`. `others` has the tags of those that differ there, or null for none. */
function copyImages(tenantry: Tenantry, others: Record<string, string[] | null> = {}) {
  const file = join(tenantry.exampleDir, "registry.json");
  const images = JSON.parse(readFileSync(file, "utf8")) as Record<string, string[]>;
  const kept = Object.entries({ ...images, ...others }).filter(([, tags]) => tags);
  const moved = Object.fromEntries(kept.map(([name, tags]) => [name.replace("/dev/", "/prod/"), tags]));
  writeFileSync(file, JSON.stringify({ ...images, ...moved }));
}

test("unsaved switches and tags go on top of a save that moved the prefix", async ({ page, open, tenantry }) => {
  copyImages(tenantry);
  await open("/groups/dev");
  await appSwitch(page, "portal").uncheck();
  await field(page, "Tag of billing-back").selectOption("2.3.0");
  await button(page, "Review and save").click();
  const moved = JSON.stringify(await tenantry.group()).replaceAll("saas/dev/", "saas/prod/");
  await tenantry.api("PUT", "/app-groups/dev", JSON.parse(moved));
  await button(page, "Save").click();
  await button(page, "Put my changes on top").click();
  await button(page, "Review and save").click();
  await submit(page);
  await tenantry.rollOut();
  expect(tenantry.tenantsWith("portal")).toEqual([]);
  expect(tenantry.fileInGit("tenant-a/apps/billing-back/rollout.yaml")).toContain("saas/prod/billing:2.3.0");
});

test("the apps move with the registry prefix", async ({ page, open, tenantry }) => {
  // The new place lacks an app that is off, and the saved tag of one that is on.
  copyImages(tenantry, { "saas/dev/notifier": null, "saas/dev/portal": ["6.0.0"] });

  await open("/groups/dev");
  await button(page, "Settings").click();
  await field(page, "Registry prefix").fill("saas/prod/");
  await button(page, "Save").click();
  await expect(field(page, "Registry prefix")).toHaveAccessibleDescription(/portal:5.3.0 is not in the registry/);
  await inspect(page, "prefix-refused");
  await field(page, "Take the newest tags there").check();
  await submit(page);
  await link(page, "History").click();
  await expect(entry(page, "v2")).toContainText("saas/dev/portal → saas/prod/portal");
  await expect(entry(page, "v2")).not.toContainText("Turned");

  await tenantry.rollOut();
  expect(tenantry.fileInGit("tenant-a/apps/portal/rollout.yaml")).toContain("saas/prod/portal:6.0.0");
  expect(() => tenantry.tenantsGit("grep", "saas/dev/", "main")).toThrow();
});

test("a long alias leaves the tag pickers in view, on a phone too", async ({ page, open, tenantry }) => {
  await tenantry.api("PUT", "/image-settings/billing", { alias: "W".repeat(160) });
  await open("/groups/dev");
  const picker = field(page, "Tag of billing-back");
  for (const width of [1440, 390]) {
    await page.setViewportSize({ width, height: 2400 });
    await expect(picker).toBeInViewport({ ratio: 1 });
    await expect(appSwitch(page, "billing-back")).toBeInViewport({ ratio: 1 });
  }
  await page.setViewportSize({ width: 1440, height: 900 });
  await picker.selectOption("2.3.0");
  await inspect(page, "long-alias");
  await button(page, "Review and save").click();
  await submit(page);
  const { docker_infos } = await tenantry.group();
  expect(docker_infos).toContainEqual(expect.objectContaining({ template_dir: "billing-back", tag: "2.3.0" }));
});
