import { expect } from "@playwright/test";
import { button, link, pageStatus, row, test } from "./support/fixtures";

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

  await page.getByRole("searchbox").fill("t123");
  await expect(page.getByText("10 of 3,000 tenants")).toBeVisible();
  await expect(link(page, "t1230")).toBeInViewport();
});
