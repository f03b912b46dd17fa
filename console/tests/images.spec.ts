import { expect } from "@playwright/test";
import { appSwitch, button, link, row, test } from "./support/fixtures";
import { field, submit } from "./support/forms";
import { inspect } from "./support/inspect";

test("an image setting locks an app until it is removed", async ({ page, open }) => {
  await open("/images");
  await button(page, "New image setting").click();
  await page.getByLabel("Image", { exact: true }).selectOption("portal");
  await page.getByLabel("Required").check();
  await button(page, "Save").click();
  await expect(row(page, "portal")).toContainText("Required");
  await open("/groups/dev");
  await expect(page.getByRole("switch", { name: "portal" })).toBeDisabled();

  await open("/images");
  await button(page, "Remove portal").click();
  await button(page, "Remove").click();
  await expect(row(page, "portal")).toHaveCount(0);
  await open("/groups/dev");
  await expect(page.getByRole("switch", { name: "portal" })).toBeEnabled();
});

test("a setting for no image is not shown as required", async ({ page, open, tenantry }) => {
  await open("/images");
  await button(page, "New image setting").click();
  await field(page, "Image").selectOption("One that is not in the registry yet");
  await field(page, "Its name").fill("protal");
  await field(page, "Required").check();
  await submit(page);
  await expect(row(page, "protal")).toContainText("Matches no image");
  await expect(row(page, "protal")).not.toContainText("Required");
  await expect(row(page, "gateway")).toContainText("Required");
  await inspect(page, "images-unmatched");
  expect(await tenantry.api("GET", "/image-settings/protal")).toMatchObject({ is_required: true });
});

test("a changed folder is in the review of the save that takes it up", async ({ page, open, tenantry }) => {
  await tenantry.api("PUT", "/image-settings/notifier", { template_dir: "withdrawn" });
  await open("/images");
  await button(page, "Edit billing").click();
  await field(page, "Folder").fill("notifier");
  await submit(page);

  await open("/groups/dev");
  await appSwitch(page, "portal").uncheck();
  await button(page, "Review and save").click();
  await expect(page.getByRole("dialog")).toContainText(/New folder.*billing-back → notifier/);
  await inspect(page, "folder-moves");
  await submit(page);
  const { docker_infos } = await tenantry.group();
  const moved = { repository_name: "saas/dev/billing", template_dir: "notifier", is_use: true };
  expect(docker_infos).toContainEqual(expect.objectContaining(moved));
  await link(page, "History").click();
  await expect(page.getByText("The next save moves")).toBeHidden();
  await expect(page.getByText("billing-back → notifier")).toBeVisible();
});
