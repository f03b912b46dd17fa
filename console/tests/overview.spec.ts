import { expect, type Page } from "@playwright/test";
import type { Attention, Plane } from "../src/api/types";
import { button, link, pageStatus, row, steer, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

const needs = (page: Page) => page.locator("[aria-label='Needs you'] > li");
const green = (page: Page) => page.locator("main .good");

test("the first screen lists what needs a person, and each action leads to Git", async ({ page, open, tenantry }) => {
  const auth = (tenant: string) => tenantry.fileInGit(`${tenant}/apps/auth-back/rollout.yaml`);
  await open("/");
  await expect(page.getByText("Nothing needs you")).toBeVisible();

  const strategy = {
    waves: [
      { labels: { ring: "canary" }, max_failures: 1 },
      { percent: 100, approval: true },
    ],
  };
  await tenantry.saveApp("auth", { tag: "1.1.0-RELEASE" }, { strategy });
  tenantry.setAuthTagByHand("tenant-a", "9.9.9-hotfix");
  tenantry.replaceByHand("tenant-c/applicationset.yaml", /.*app: portal\n.*\n/, "");
  await page.reload();
  await expect(needs(page)).toHaveText([
    /seoul has drifted/,
    /dev v2 is saved, and not propagated.*3 tenants are behind/,
  ]);
  await button(page, "Propagate dev").click();
  await button(page, "Propagate version 2").click();
  await expect(pageStatus(page)).toHaveText("Awaiting approval");

  await tenantry.saveApp("notifier", { is_use: true });
  await link(page, "Overview").click();
  await expect(needs(page)).toHaveText([
    /dev v2 awaits approval.*auth-back 1.0.0-RELEASE → 1.1.0-RELEASE/,
    /tenant-a has failed.*9.9.9-hotfix/,
    /seoul has drifted/,
    /dev v3 is saved, and not propagated/,
  ]);
  await inspect(page, "overview");

  tenantry.setAuthTagByHand("tenant-a", "1.0.0-RELEASE");
  await button(page, "Retry tenant-a").click();
  await expect(page.getByRole("dialog")).toContainText("Updates auth-back 1.0.0-RELEASE → 1.1.0-RELEASE");
  expect(auth("tenant-a")).toContain("auth:1.0.0-RELEASE");
  await button(page, "Retry").click();
  await expect.poll(() => auth("tenant-a")).toContain("auth:1.1.0-RELEASE");
  await expect(link(page, "tenant-a has failed")).toBeHidden();

  await link(page, "Review and approve").click();
  await steer(page, "Approve wave 2");
  await expect.poll(() => auth("tenant-b")).toContain("auth:1.1.0-RELEASE");
  expect(tenantry.tenantsWith("notifier")).toEqual([]);
});

test("a check that failed or has not run is never green, and 3,000 tenants cost no more requests", async ({
  page,
  open,
  tenantry,
}) => {
  await open("/planes/seoul/drift");
  await expect(page.getByText("No drift was found")).toBeVisible();
  const bringGitBack = tenantry.takeGitDown();
  await button(page, "Compare again").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(page.getByText("No drift was found")).toBeHidden();
  await link(page, "Overview").click();
  await expect(needs(page)).toHaveText([/A check of plane seoul failed/]);
  await expect(row(page, "seoul")).toContainText("Check failed");
  await expect(green(page)).toHaveCount(0);
  bringGitBack();
  await button(page, "Try again").click();
  await expect(page.getByText("Nothing needs you")).toBeVisible();

  await page.route("**/attention", (route) => route.fulfill({ status: 503, json: { detail: "the table is down" } }));
  await expect(needs(page)).toHaveText([/A check of plane seoul failed.*the table is down/]);
  await expect(page.getByText("Nothing needs you")).toBeHidden();
  await page.unrouteAll();

  const plane = { ...(await tenantry.api<Plane>("GET", "/app-planes/seoul")), tenants: 3_000 };
  await page.route("**/v1/app-planes", (route) => route.fulfill({ json: { items: [plane] } }));
  const asked: string[] = [];
  page.on("request", (request) => asked.push(new URL(request.url()).pathname));
  await page.reload();
  await expect(page.getByText("Drift is not fully checked on 1 plane")).toBeVisible();
  await expect(row(page, "seoul")).toContainText("Not checked");
  await expect(green(page)).toHaveCount(0);
  expect(asked.filter((path) => /tenants|drift|attention/.test(path))).toEqual(["/v1/app-planes/seoul/attention"]);
  await button(page, "Check for drift").click();
  await expect(page.getByText("Nothing needs you")).toBeVisible();
});

test("an open pull request, an outage and the failures that have no room each lead somewhere", async ({
  page,
  open,
  tenantry,
}) => {
  const url = "https://git.example.com/acme/tenants/pull/7";
  const json: Attention = {
    ...(await tenantry.api<Attention>("GET", "/app-planes/seoul/attention")),
    failure_count: 40,
    delayed: 1,
    outage: "the host answered 503",
    pull_requests: [{ number: 7, url, tenants: ["tenant-a", "tenant-b"] }],
  };
  await page.route("**/attention", (route) => route.fulfill({ json }));
  await open("/");
  await expect(needs(page)).toHaveText([
    /40 tenants/,
    /1 tenant waits for a service.*503/,
    /2 tenants wait for a merge.*tenant-a, tenant-b/,
  ]);
  await expect(link(page, "Pull request #7")).toHaveAttribute("href", url);
  await inspect(page, "overview-waiting");
  await link(page, "List them").click();
  await expect(page).toHaveURL(/tenants\?status=failed&plane=seoul$/);
});
