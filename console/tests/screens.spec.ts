// Every screen that the other tests do not inspect.
import { expect } from "@playwright/test";
import { appSwitch, button, heading, holdRequests, link, pageStatus, row, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

test("the screens of a change are accessible", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await appSwitch(page, "c2c-park-back").uncheck();
  await appSwitch(page, "notifier").check();
  await page.getByLabel("Tag of auth-back").selectOption("1.1.0-RELEASE");
  await inspect(page, "group");
  await button(page, "Review and save").click();
  await inspect(page, "review");
  await tenantry.saveApp("search", { tag: "1.13.0" });
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange", { bubbles: true })));
  await expect(button(page, "Put my changes on top")).toBeVisible();
  await inspect(page, "conflict");
  await button(page, "Put my changes on top").click();
  await button(page, "Review and save").click();
  await button(page, "Save").click();

  await link(page, "History").click();
  await expect(heading(page, "v3")).toBeVisible();
  await inspect(page, "group-history");
  tenantry.setAuthTagByHand("tenant-c", "9.9.9-hotfix");
  await button(page, "Propagate…").click();
  await expect(page.getByText("What will be deleted")).toBeVisible();
  await inspect(page, "plan");
  await button(page, "Propagate version 3").click();
  await expect(pageStatus(page)).toHaveText("Failed");
  await expect(button(page, "Retry tenant-c")).toBeVisible();
  await inspect(page, "rollout");

  for (const [name, path, text] of [
    ["pipeline", "/pipeline", "Newest rollout"],
    ["fleet", "/tenants", "3 tenants"],
    ["tenant", "/tenants/tenant-c", "Next step"],
    ["tenant-history", "/tenants/tenant-c/history", "A change failed"],
    ["diagnosis", "/tenants/tenant-c/diagnosis", "Findings"],
  ] as const) {
    await open(path);
    await expect(page.getByText(text).first()).toBeVisible();
    await inspect(page, name);
  }
  await button(page, "Offboard…").click();
  await expect(page.getByText("Its folder in Git")).toBeVisible();
  await inspect(page, "offboard");
});

test("the other screens are accessible", async ({ page, open }) => {
  for (const path of ["/groups", "/planes", "/planes/seoul", "/planes/seoul/checks", "/audit", "/images"]) {
    await open(path);
    await expect(page.getByRole("cell").first()).toBeVisible();
    await inspect(page, path.slice(1).replaceAll("/", "-"));
  }
  await button(page, "Edit auth").click();
  await inspect(page, "image");
  await open("/nowhere");
  await expect(heading(page, "Not found")).toBeVisible();
  await inspect(page, "not-found");
});

test("a read shows that it waits, and that it failed, and can be tried again", async ({ page, open }) => {
  // This page does not poll, so only the button can bring its rows.
  const fail = await holdRequests(page, "**/v1/image-settings");
  await open("/images");
  await expect(heading(page, "Image settings")).toBeVisible();
  await expect(page.getByRole("status")).toHaveText("Loading…");
  await inspect(page, "loading");

  fail();
  await expect(page.getByRole("alert")).toContainText("the table could not be reached");
  await inspect(page, "error");
  await page.unrouteAll();
  await button(page, "Try again").click();
  await expect(row(page, "billing")).toBeVisible();
});
