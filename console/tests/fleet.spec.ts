import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import type { Plane } from "../src/api/types";
import { button, link, pageStatus, row, test } from "./support/fixtures";
import { inspect } from "./support/inspect";

test("the matrix shows who is behind, and keeps its filters in the address", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("c2c-park", { is_use: false });
  await tenantry.api("PUT", "/tenants/newcomer", { app_plane: "seoul" });
  await open("/tenants");
  await expect(row(page, "newcomer")).toContainText("Up to date");
  await expect(row(page, "tenant-a")).toContainText("Behind");
  await expect(row(page, "tenant-a")).toContainText("1.0.0-RELEASE (Not removed yet)");

  const tenants = page.getByRole("rowheader").getByRole("link");
  await button(page, "Behind 3").click();
  await expect(tenants).toHaveText(["tenant-a", "tenant-b", "tenant-c"]);
  await page.getByRole("searchbox").pressSequentially("ring=can");
  await expect(page).toHaveURL(/\/tenants\?status=behind&q=ring%3Dcan$/);
  await page.reload();
  await expect(page.getByRole("searchbox")).toHaveValue("ring=can");
  await expect(tenants).toHaveText(["tenant-a"]);

  await open("/tenants?app=c2c-park-back&q=newcomer");
  await button(page, "Clear the filters").click();
  await expect(tenants).toHaveCount(4);
});

test("a save of only the strategy leaves nobody behind", async ({ page, open, tenantry }) => {
  await open("/groups/dev");
  // The second save sends back a group that has `unchanged_since`.
  for (const version of [2, 3]) {
    await button(page, "Strategy").click();
    await button(page, "Add a wave").click();
    await page
      .getByLabel("Percent")
      .last()
      .fill(String(version * 10));
    await button(page, "Save").click();
    await expect(page.getByText(`Saved as version ${version}`)).toBeVisible();
  }
  await link(page, "Fleet").click();
  await expect(button(page, "Up to date 3")).toBeVisible();
  await link(page, "tenant-a").click();
  await expect(pageStatus(page)).toHaveText("Up to date");

  await tenantry.saveApp("reports", { tag: "3.1.0" });
  await open("/tenants");
  await expect(button(page, "Behind 3")).toBeVisible();
});

test("of 3,000 tenants, only those near the view are in the document", async ({ page, open, tenantry }) => {
  const model = await tenantry.tenant("tenant-a");
  await page.route(/\/v1\/tenants(\?|$)/, (route) => {
    const first = Number(new URL(route.request().url()).searchParams.get("cursor"));
    const items = Array.from({ length: 100 }, (_, n) => ({ ...model, id: `t${String(first + n).padStart(4, "0")}` }));
    return route.fulfill({ json: { items, next: first < 2_900 ? String(first + 100) : null } });
  });
  await open("/tenants");
  await expect(page.getByText("3,000 tenants")).toBeVisible();
  await expect(link(page, "t0000")).toBeInViewport();
  expect(await page.locator("tr").count()).toBeLessThan(50);

  await page.getByRole("region", { name: "Tenants" }).press("End");
  await expect(link(page, "t2999")).toBeInViewport();
  expect(await page.locator("tr").count()).toBeLessThan(50);

  await link(page, "Planes").click();
  await page.goBack();
  await expect(link(page, "t2999")).toBeInViewport();

  await page.getByRole("searchbox").fill("t123");
  await expect(page.getByText("10 of 3,000 tenants")).toBeVisible();
  await expect(link(page, "t1230")).toBeInViewport();
});

test("the filter, the link and the file agree with Git on who lacks an app", async ({ page, open, tenantry }) => {
  const tiers = { basic: { apps: [] }, pro: { apps: ["portal", "reports"] } };
  await tenantry.saveApp("portal", {}, { tiers, default_tier: "pro" });
  await tenantry.rollOut();
  await tenantry.api("PATCH", "/tenants/tenant-b", { tier: "basic" });
  await tenantry.untilSettled();
  await tenantry.saveApp("auth", { tag: "1.1.0-RELEASE" });
  expect(tenantry.tenantsWith("portal")).toEqual(["tenant-a", "tenant-c"]);

  await open("/tenants");
  await page.getByLabel("Lacks the app").selectOption("portal");
  await expect(page).toHaveURL(/\?lacks=portal$/);
  await link(page, "tenant-b").click();
  await page.getByRole("main").getByRole("link", { name: "Fleet" }).click();
  await expect(page.getByRole("rowheader").getByRole("link")).toHaveText(["tenant-b"]);

  const [download] = await Promise.all([page.waitForEvent("download"), button(page, "Export CSV").click()]);
  expect(readFileSync(await download.path(), "utf8").split("\n")).toEqual([
    '\uFEFF"tenant","name","plane","tier","status","version","pin","auth-back","gateway","portal","reports"',
    `"tenant-b","고객사 B","seoul","basic","Behind","2","","1.0.0-RELEASE","'1.10","",""`,
    "",
  ]);
  await expect(page.getByRole("columnheader")).toHaveText([
    "Tenant",
    "Status",
    "Plane",
    "Tier",
    "auth-back",
    "gateway",
    "portal",
    "reports",
  ]);
});

test("30 apps in tiers fit the screen, and only what differs is spelled out", async ({ page, open, tenantry }) => {
  const [model, group] = [await tenantry.tenant("tenant-a"), await tenantry.group()];
  const plane = await tenantry.api<Plane>("GET", "/app-planes/seoul");
  const added = Array.from({ length: 20 }, (_, n) => `service-${n + 10}-back`);
  const entry = plane.docker_infos.find((info) => info.template_dir === "portal")!;
  const docker_infos = [
    ...plane.docker_infos,
    ...added.map((app) => ({ ...entry, repository_name: `saas/dev/${app}`, template_dir: app })),
  ];
  const tiers = { basic: { apps: model.apps }, pro: { apps: [...model.apps, ...added] } };
  const tags = { ...model.tags, ...Object.fromEntries(added.map((app) => [app, entry.tag])) };
  const items = Array.from({ length: 40 }, (_, n) => {
    const tier = n % 3 ? "pro" : "basic";
    const images =
      n === 4 ? { ...model.images, orders: { ...model.images.orders, "orders-migrate": "40" } } : model.images;
    return { ...model, id: `t${n + 10}`, tier, apps: tiers[tier].apps, tags, images };
  });
  await page.route("**/v1/tenants", (route) => route.fulfill({ json: { items } }));
  await page.route("**/v1/app-planes", (route) => route.fulfill({ json: { items: [{ ...plane, docker_infos }] } }));
  await page.route("**/v1/app-groups", (route) => route.fulfill({ json: { items: [{ ...group, tiers }] } }));

  await open("/tenants");
  await expect(page.getByRole("columnheader")).toHaveCount(34);
  await expect(page.getByRole("columnheader").last()).toBeInViewport({ ratio: 1 });
  await expect(page.locator("td .tag")).toHaveText([/≠ orders-migrate 40/]);
  await inspect(page, "fleet-30-apps");
  await button(page, "Every tag").click();
  await expect(row(page, "t14").locator(".tag")).toHaveCount(30);
});
