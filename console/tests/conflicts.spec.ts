// Someone else saves while a dialog is open.
import { expect, type Page } from "@playwright/test";
import type { ImageSetting, Plane } from "../src/api/types";
import { button, test } from "./support/fixtures";
import { addPair, field, submit } from "./support/forms";
import { inspect } from "./support/inspect";

const theirs = (page: Page) => page.getByRole("dialog").getByRole("status").filter({ hasText: "Someone else" });
const ON_TOP = "Put my changes on top";

test("a group's settings go on top of another save, whose variables are shown", async ({ page, open, tenantry }) => {
  const { vars } = await tenantry.group();
  await open("/groups/dev");
  await button(page, "Settings").click();
  await field(page, "Environment").fill("mine");
  await addPair(page, "variable", "seats", "4");
  await tenantry.saveApp("reports", { tag: "3.1.0" }, { env: "theirs", vars: { ...vars, log_level: "debug" } });
  await button(page, "Save").click();

  await expect(theirs(page).getByRole("listitem")).toHaveText([
    /Environment: dev → theirs\s+Yours replaces this/,
    /Variables › log_level: "info" → "debug"\s*$/,
    /Apps › reports › Tag: 3.0.0 → 3.1.0\s*$/,
  ]);
  await expect(button(page, "Save")).toBeDisabled();
  expect(await tenantry.group()).toMatchObject({ version: 2, env: "theirs" });
  await inspect(page, "overtaken");

  await submit(page, ON_TOP);
  const saved = await tenantry.group();
  expect([saved.env, saved.vars]).toEqual(["mine", { ...vars, log_level: "debug", seats: 4 }]);
  expect(saved.docker_infos).toContainEqual(expect.objectContaining({ template_dir: "reports", tag: "3.1.0" }));
});

test("a tenant's labels and values go on top of another save", async ({ page, open, tenantry }) => {
  await open("/tenants/tenant-a");
  await button(page, "Edit").click();
  await addPair(page, "label", "owner", "me");
  await tenantry.api("PATCH", "/tenants/tenant-a", { display_name: "Theirs", labels: { ring: "stable" } });
  await button(page, "Save").click();
  await expect(theirs(page)).toContainText("Labels › ring: canary → stable");
  await submit(page, ON_TOP);
  const labels = { ring: "stable", owner: "me" };
  expect(await tenantry.tenant("tenant-a")).toMatchObject({ display_name: "Theirs", labels });

  await page.reload();
  await button(page, "Tier and values…").click();
  await addPair(page, "variable", "max_replicas", "6");
  await tenantry.api("PATCH", "/tenants/tenant-a", { vars: { currency: "EUR" } });
  await tenantry.untilSettled();
  await button(page, "Show the plan").click();
  await expect(theirs(page)).toContainText('Variables › currency: – → "EUR"');
  await button(page, ON_TOP).click();
  await submit(page, "Apply");
  await expect.poll(() => tenantry.fileInGit("tenant-a/apps/portal/hpa.yaml")).toContain("maxReplicas: 6");
  expect((await tenantry.tenant("tenant-a")).vars).toEqual({ currency: "EUR", max_replicas: 6 });
});

test("a plane's edit goes on top, and a removal waits until the other save is seen", async ({
  page,
  open,
  tenantry,
}) => {
  const plane = () => tenantry.api<Plane>("GET", "/app-planes/seoul");
  await open("/planes/seoul");
  await button(page, "Edit").click();
  await field(page, "Environment").fill("staging");
  await tenantry.api("PUT", "/app-planes/seoul", { ...(await plane()), vars: { region: "kr" }, leftovers: [] });
  await button(page, "Save").click();
  await submit(page, ON_TOP);
  expect(await plane()).toMatchObject({ env: "staging", vars: { region: "kr" }, leftovers: [] });

  const names = async () =>
    (await tenantry.api<{ items: ImageSetting[] }>("GET", "/image-settings")).items.map(({ name }) => name);
  await open("/images");
  await button(page, "Remove billing").click();
  await tenantry.api("PUT", "/image-settings/billing", { alias: "Invoices" });
  await button(page, "Remove").click();
  await expect(theirs(page)).toContainText("Alias: 정산 → Invoices");
  await button(page, "Go on from their change").click();
  expect(await names()).toContain("billing");
  await submit(page, "Remove");
  expect(await names()).not.toContain("billing");
});
