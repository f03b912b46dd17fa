import { expect } from "@playwright/test";
import type { Plan, Rollout } from "../src/api/types";
import { button, heading, link, pageStatus, row, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

const CANARY = { labels: { ring: "canary" } };

test("a double click is one action, and the approver sees who changes and what is lost", async ({
  page,
  open,
  tenantry,
}) => {
  tenantry.replaceByHand("tenant-b/apps/portal/hpa.yaml", /maxReplicas: \d+/, "maxReplicas: 40");
  const waves = [CANARY, { percent: 1, approval: true, soak_seconds: 3600 }, { percent: 100, approval: true }];
  await tenantry.saveApp("portal", { is_use: false }, { strategy: { waves } });
  // The second click comes when the first has been answered, and another button may be under the pointer.
  async function doubleClick(name: string, status: string) {
    await button(page, name).click();
    await expect(pageStatus(page)).toHaveText(status);
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await expect(page.getByRole("dialog")).toHaveCount(0);
  }
  await open("/groups/dev");
  await button(page, "Propagate…").click();
  await button(page, "Propagate version 2").dblclick();
  await expect(pageStatus(page)).toHaveText("Awaiting approval");
  await expect(page.getByRole("main")).toContainText(/What changes\s*Turns off portal/);

  await button(page, "Approve wave 2…").click();
  const dialog = page.getByRole("dialog");
  await expect(dialog.getByRole("listitem")).toHaveText([/2 tenants lose portal\s*tenant-b, tenant-c/]);
  await expect(dialog.getByRole("status").filter({ hasText: "Hand edits" })).toContainText(
    "tenant-b, portal: hpa.yaml",
  );
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-b", "tenant-c"]);
  await inspect(page, "approve");
  await button(page, "Approve wave 2").dblclick();
  await expect(page.getByText("Soaking")).toBeVisible();
  await doubleClick("Pause", "Paused");

  const { items } = await tenantry.api<{ items: { path: string }[] }>("GET", "/audit");
  const commands = items.flatMap(({ path }) => /propagate|approve|pause|resume/.exec(path) ?? []);
  expect(commands).toEqual(["pause", "approve", "propagate"]);
  expect(tenantry.tenantsWith("portal")).toHaveLength(1);
  await link(page, "Rollouts").first().click();
  await expect(row(page, "dev v2")).toContainText(/Propagation\s*Paused.*Turns off portal.*Approved by/);
});

test("a cancelled rollout agrees with Git, and a cancelled rollback can be finished", async ({
  page,
  open,
  tenantry,
}) => {
  await tenantry.saveApp("portal", { is_use: false }, { strategy: { waves: [CANARY] } });
  // The canary's push is held up, so that it is still under way when the rollout is cancelled.
  const letGo = tenantry.lockBranch();
  await open(await tenantry.rollOut("propagate", "RUNNING"));
  await expect(row(page, "tenant-a")).toContainText("Pending");
  await button(page, "Cancel rollout…").click();
  await button(page, "Cancel rollout").click();
  await expect(page.getByText("Still under way, and about to change: 1 tenant")).toBeVisible();
  letGo();
  await expect(row(page, "tenant-a")).toContainText("Succeeded");
  await expect(row(page, "tenant-b")).toContainText("Untouched");
  await expect(page.getByText("1 of 3 finished · 2 untouched")).toBeVisible();
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-b", "tenant-c"]);
  await inspect(page, "cancelled");
  await button(page, "Propagate again…").click();
  await button(page, "Propagate version 2").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  expect(tenantry.tenantsWith("portal")).toEqual([]);

  const letGoAgain = tenantry.lockBranch();
  const { id } = await tenantry.api<Rollout>("POST", "/app-groups/dev/rollback", {});
  await tenantry.api("POST", `/rollouts/${id}/cancel`, {});
  letGoAgain();
  await link(page, "Rollouts").first().click();
  await expect(row(page, "dev v3")).toContainText(/Rollback\s*Cancelled.*Turns on portal/);
  await inspect(page, "rollouts");
  await link(page, "dev v3").click();
  await button(page, "Finish the rollback…").click();
  await expect(heading(page, "Roll dev back to v1?")).toBeVisible();
  await button(page, "Roll back").click();
  await expect(pageStatus(page)).toHaveText("Succeeded");
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-a", "tenant-b", "tenant-c"]);
});

test("a plan that was cut short says so, and claims nothing of the rest", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("portal", { is_use: false });
  const plan = await tenantry.api<Plan>("GET", "/app-groups/dev/plan/summary");
  const bringGitBack = tenantry.takeGitDown();
  await open("/groups/dev/plan");
  const gaps = page.getByRole("status").filter({ hasText: "This plan is incomplete" });
  await expect(gaps).toContainText("the repository of plane seoul");
  await expect(page.getByText("Every other app is left as it is")).toBeHidden();
  bringGitBack();

  await page.route("**/plan/summary", (route) => route.fulfill({ json: { ...plan, unlisted: 997 } }));
  await button(page, "Propagate…").click();
  await expect(page.getByRole("dialog")).toContainText(/997 tenants change in ways.*Tenants that change\s*1,?000/);
});
