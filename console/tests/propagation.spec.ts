import { expect, type Locator, type Page } from "@playwright/test";
import { appSwitch, button, heading, link, pageStatus, row, test } from "./support/fixtures";

test("turning an app off ends in a commit that the tenant's page names", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("search", {}, { deadline_seconds: 600 });
  await open("/groups/dev");
  await expect(appSwitch(page, "auth-back")).toBeDisabled();
  await expect(row(page, "ev-charging")).toContainText("no usable folder");

  await appSwitch(page, "c2c-park-back").uncheck();
  await expect(button(page, "Propagate…")).toBeDisabled();
  await button(page, "Review and save").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem")).toHaveText([/Turned off c2c-park-back/]);
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 3")).toBeVisible();
  expect(await tenantry.group(), "what the page did not edit").toMatchObject({ deadline_seconds: 600 });

  await link(page, "History").click();
  await expect(page.getByRole("listitem").filter({ has: heading(page, "v3") })).toContainText(
    "Turned off c2c-park-back",
  );

  await button(page, "Propagate…").click();
  await expect(dialog).toContainText("3 tenants lose c2c-park-back");
  await expect(dialog).toContainText("apps/c2c-park-back/ from the folder of 3 tenants");
  await button(page, "Propagate version 3").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  await expect(page.getByText("3 of 3 finished")).toBeVisible();
  await expect(row(page, "tenant-b")).toContainText("Succeeded");

  await link(page, "tenant-b").click();
  const commit = await page.getByText(/^[0-9a-f]{12}$/).innerText();
  expect(tenantry.tenantsGit("show", "--no-patch", commit)).toContain("app-update: tenant-b (removed: c2c-park-back)");
  expect(tenantry.tenantsGit("ls-tree", "-r", "--name-only", "main")).not.toContain("c2c-park-back");
});

test("someone else's save is shown, and survives", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await appSwitch(page, "portal").uncheck();
  // An edit that was taken back must not undo the other save.
  await page.getByLabel("Tag of reports").selectOption("3.1.0");
  await page.getByLabel("Tag of reports").selectOption("3.0.0");
  await button(page, "Review and save").click();
  // The other save lands while ours is on its way, so only If-Match can catch it.
  await page.route("**/v1/app-groups/dev/switch", async (route) => {
    const isFirstSave = (await tenantry.group()).version === 1;
    if (isFirstSave) await tenantry.saveApp("reports", { tag: "3.1.0" });
    await route.continue();
  });
  await button(page, "Save").click();

  const conflict = page.getByRole("status").filter({ hasText: "saved version 2 while you were editing" });
  await expect(conflict).toContainText("reports 3.0.0 → 3.1.0");
  expect((await tenantry.group()).version).toBe(2);

  await button(page, "Put my changes on top").click();
  await button(page, "Review and save").click();
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 3")).toBeVisible();
  const { docker_infos } = await tenantry.group();
  expect(docker_infos).toContainEqual(expect.objectContaining({ template_dir: "reports", tag: "3.1.0" }));
  expect(docker_infos).toContainEqual(expect.objectContaining({ template_dir: "portal", is_use: false }));
});

test("a version whose plan was not shown is not propagated", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  await button(page, "Propagate…").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog).toContainText("Every tenant has these apps");
  await tenantry.saveApp("notifier", { is_use: true });

  await button(page, "Propagate version 1").click();
  await expect(dialog.getByRole("alert")).toContainText("saved again");
  await expect(dialog).toContainText("3 tenants gain notifier");
  await expect(button(page, "Propagate version 2")).toBeEnabled();
  expect(await tenantry.api("GET", "/rollouts")).toMatchObject({ items: [] });
});

test("a failed tenant comes first with its cause, and can be retried", async ({ page, open, tenantry }) => {
  tenantry.setAuthTagByHand("tenant-c", "9.9.9-hotfix");
  await open("/groups/dev");
  await page.getByLabel("Tag of auth-back").selectOption("1.1.0-RELEASE");
  await button(page, "Review and save").click();
  await button(page, "Save").click();
  await button(page, "Propagate…").click();
  await expect(page.getByRole("dialog")).toContainText("3 tenants update auth-back 1.0.0-RELEASE → 1.1.0-RELEASE");
  await button(page, "Propagate version 2").click();

  await expect(pageStatus(page)).toHaveText("Failed");
  await expect(page.getByRole("link", { name: /^tenant-/ })).toHaveText(["tenant-c", "tenant-a", "tenant-b"]);
  const failure = page.getByRole("list", { name: "Failed tenants" });
  await expect(failure).toContainText("9.9.9-hotfix");
  await expect(failure).toContainText("Next step");

  tenantry.setAuthTagByHand("tenant-c", "1.0.0-RELEASE");
  await button(page, "Retry tenant-c").click();
  await button(page, "Retry").click();
  await expect(failure).toContainText("Now Succeeded");
  expect(tenantry.tenantsGit("show", "main:tenants/tenant-c/apps/auth-back/rollout.yaml")).toContain(
    "auth:1.1.0-RELEASE",
  );
});

async function tabToAndPress(page: Page, target: Locator, key = "Enter") {
  await expect(target).toBeEnabled();
  for (let presses = 0; presses < 40; presses++) {
    if (await target.evaluate((element) => element === document.activeElement)) break;
    await page.keyboard.press("Tab");
  }
  await expect(target).toBeFocused();
  await page.keyboard.press(key);
}

test("the whole job can be done by keyboard", async ({ page, open, tenantry }) => {
  await open("/");
  await tabToAndPress(page, link(page, "App groups"));
  await expect(heading(page, "App groups")).toBeFocused();
  await tabToAndPress(page, link(page, "dev"));
  await tabToAndPress(page, appSwitch(page, "notifier"), "Space");

  await tabToAndPress(page, button(page, "Review and save"));
  await page.keyboard.press("Escape");
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(button(page, "Review and save")).toBeFocused();
  await page.keyboard.press("Enter");
  await tabToAndPress(page, button(page, "Save"));
  await expect(heading(page, "dev")).toBeFocused();

  await tabToAndPress(page, button(page, "Propagate…"));
  await tabToAndPress(page, button(page, "Propagate version 2"));
  await expect(pageStatus(page)).toHaveText("Succeeded");
  expect((await tenantry.tenant("tenant-a")).apps).toContain("notifier");
});
