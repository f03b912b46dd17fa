import { expect } from "@playwright/test";
import { button, heading, holdRequests, link, pageStatus, row, steer, test } from "./support/fixtures";
import { addPair } from "./support/forms";
import { inspect } from "./support/inspect";

test("a change goes out in waves with an approval, and is rolled back", async ({ page, open, tenantry }) => {
  const trees = () => tenantry.tenantsGit("rev-parse", "main:tenants");
  const before = trees();
  await tenantry.saveApp("c2c-park", { is_use: false });
  await open("/groups/dev");
  await button(page, "Strategy").click();
  const wave = (number: number) => page.getByRole("group", { name: `Wave ${number}` });
  for (let count = 0; count < 3; count++) await button(page, "Add a wave").click();
  await addPair(wave(2), "label", "ring", "canary");
  await wave(3).getByLabel("Percent").fill("100");
  await wave(3).getByLabel("Needs approval").check();
  await button(page, "Remove wave 1").click();
  await page.getByLabel("Roll back automatically").check();
  await inspect(page, "strategy");
  await button(page, "Save").click();
  await expect(page.getByText("Saved as version 3")).toBeVisible();
  expect((await tenantry.group()).strategy).toMatchObject({
    waves: [{ labels: { ring: "canary" } }, { percent: 100, approval: true }],
    auto_rollback: true,
  });

  await button(page, "Propagate…").click();
  await expect(page.getByRole("dialog")).toContainText(/Wave 1\s*1 tenant\s*Wave 2\s*2 tenants/);
  await page.getByLabel("Show the exact diff of").selectOption("tenant-b");
  await expect(page.getByRole("region", { name: "Diff of tenant-b" })).toContainText(/-\s+image: \S+c2c-park/);
  await inspect(page, "plan-diff");
  await button(page, "Propagate version 3").click();
  await expect(pageStatus(page)).toHaveText("Awaiting approval");
  await expect(row(page, "tenant-b")).toContainText("Not started");
  expect(tenantry.tenantsWith("c2c-park-back")).toEqual(["tenant-b", "tenant-c"]);
  await inspect(page, "waves");
  await steer(page, "Approve wave 2");
  await expect(pageStatus(page)).toHaveText("Succeeded");
  await expect(row(page, "Wave 2")).toContainText("Approved by");
  expect(tenantry.tenantsWith("c2c-park-back")).toEqual([]);

  await button(page, "Roll back…").click();
  await expect(page.getByRole("dialog")).toContainText("Data in deleted volumes does not come back");
  await expect(page.getByRole("dialog")).toContainText(/v3 → v4 \(a copy of v1\)\s*3 tenants gain c2c-park-back/);
  await inspect(page, "rollback");
  await button(page, "Roll back").click();
  await expect(heading(page, "Rollout of dev v4")).toBeVisible();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  expect(trees()).toBe(before);
  await link(page, "See the rollout that it undoes").click();
  await expect(pageStatus(page)).toHaveText("Rolled back");
  await expect(link(page, "See the rollback")).toBeVisible();
  await open("/tenants");
  await expect(button(page, "Up to date 3")).toBeVisible();

  await open("/groups/dev/history");
  // Version 2 was only saved, so going back to it would skip the waves.
  await button(page, "Roll back to v2…").click();
  await expect(page.getByRole("alert")).toContainText(/This cannot be done.*got through the waves/);
  await expect(button(page, "Roll back")).toBeDisabled();
  await page.getByLabel("Back to", { exact: true }).selectOption("v3");
  await button(page, "Roll back").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  expect(tenantry.tenantsWith("c2c-park-back")).toEqual([]);
});

test("removing a volume claim needs a tick, and a rollout is paused and cancelled", async ({
  page,
  open,
  tenantry,
}) => {
  tenantry.addClaimByHand("tenant-a", "portal");
  const strategy = { waves: [{ labels: { ring: "canary" }, soak_seconds: 3600 }] };
  await tenantry.saveApp("portal", { is_use: false }, { strategy });
  await open("/groups/dev");
  await button(page, "Propagate…").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("status").filter({ hasText: "Hand edits" })).toContainText("claim.yaml");
  await expect(button(page, "Propagate version 2")).toBeDisabled();
  await inspect(page, "plan-removal");
  await page.getByLabel("I confirm this removal").check();
  await button(page, "Propagate version 2").click();

  await expect(page.getByText("Soaking")).toBeVisible();
  await button(page, "Pause").click();
  await expect(pageStatus(page)).toHaveText("Paused");
  await steer(page, "Resume");
  await expect(pageStatus(page)).toHaveText("Running");

  // Leaving while the write is under way must not hide its failure.
  const fail = await holdRequests(page, "**/cancel");
  await button(page, "Cancel rollout…").click();
  await button(page, "Cancel rollout").click();
  await expect(button(page, "Keep it")).toBeDisabled();
  await button(page, "Keep it").press("Enter");
  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
  fail();
  await expect(dialog.getByRole("alert")).toContainText("the table could not be reached");
  await inspect(page, "cancel");
  await page.unrouteAll();
  await button(page, "Cancel rollout").click();
  await expect(pageStatus(page)).toHaveText("Cancelled");
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-b", "tenant-c"]);
});
