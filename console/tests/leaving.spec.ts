import { expect } from "@playwright/test";
import { appSwitch, button, heading, link, row, signInAs, test } from "./support/fixtures";

test("unsaved edits outlast a visit to another screen, which warns of them", async ({ page, open, tenantry }) => {
  await open("/groups");
  await link(page, "dev").click();
  await appSwitch(page, "portal").uncheck();
  const warning = page.getByText("Your changes to dev are not saved");
  await page.goBack();
  await expect(warning).toBeVisible();
  await link(page, "Planes").click();
  await expect(warning).toBeVisible();

  await tenantry.saveApp("reports", { tag: "3.1.0" });
  await link(page, "Back to dev").click();
  await expect(warning).toBeHidden();
  await expect(appSwitch(page, "portal")).not.toBeChecked();
  await expect(page.getByText("saved version 2 while you were editing")).toBeVisible();

  await button(page, "Discard mine").click();
  await link(page, "Planes").click();
  await expect(heading(page, "Planes")).toBeVisible();
  await expect(warning).toBeHidden();
});

test("closing the tab from another screen asks about unsaved edits", async ({ page, open }) => {
  await open("/groups/dev");
  await appSwitch(page, "portal").uncheck();
  await link(page, "Planes").click();
  await expect(heading(page, "Planes")).toBeVisible();
  const asked = page.waitForEvent("dialog");
  await page.close({ runBeforeUnload: true });
  expect((await asked).type()).toBe("beforeunload");
  await (await asked).dismiss();
});

test("the address works without its last slash", async ({ page, open, issuer, tenantry }) => {
  await open("");
  await signInAs(page, "viewer");
  expect(issuer.events).toEqual(["authorization_code"]);
  await open("");
  await expect(page).toHaveURL(`${tenantry.url}/console/overview`);
  await expect(row(page, "seoul")).toBeVisible();
});
