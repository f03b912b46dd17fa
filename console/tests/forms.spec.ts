// What every form does with a refusal, a double click, and variables and labels.
import { expect, type Page } from "@playwright/test";
import type { Rollout } from "../src/api/types";
import { button, heading, link, pageStatus, test } from "./support/fixtures";
import { addPair, field, submit } from "./support/forms";
import { inspect } from "./support/inspect";

const alert = (page: Page) => page.getByRole("dialog").getByRole("alert");

test("a name that is taken is said at its field, with a way to its owner", async ({ page, open, tenantry }) => {
  const before = await tenantry.tenant("tenant-a");
  await open("/tenants");
  await button(page, "New tenant").click();
  await field(page, "ID").fill("tenant-a");
  await button(page, "Create").click();
  await expect(field(page, "ID")).toHaveAccessibleDescription(/^This name exists already. Choose another./);
  await expect(field(page, "ID")).toBeFocused();
  await inspect(page, "name-taken");
  await link(page, "Open tenant-a").click();
  await expect(heading(page, "tenant-a")).toBeVisible();
  expect(await tenantry.tenant("tenant-a")).toEqual(before);
});

test("a refusal is in the form's words, at its field, and names no command", async ({ page, open, tenantry }) => {
  await tenantry.saveApp("portal", {}, { tiers: { basic: { apps: [] }, pro: { apps: ["portal"] } } });
  await tenantry.rollOut();
  await tenantry.api("PUT", "/tenants/small", { app_plane: "seoul", tier: "basic" });
  await open("/groups/dev");

  await button(page, "Strategy").click();
  const wave = (number: number) => page.getByRole("group", { name: `Wave ${number}` });
  for (let count = 0; count < 2; count++) await button(page, "Add a wave").click();
  await field(wave(1), "Percent").fill("300");
  await button(page, "Save").click();
  await expect(field(wave(1), "Percent")).toHaveAccessibleDescription("Use 1 to 100.");
  await field(wave(1), "Percent").fill("30");
  await button(page, "Save").click();
  await expect(wave(2).getByRole("alert")).toHaveText(/^Give this wave labels, planes, tiers or a percent/);
  await expect(page.getByRole("dialog")).not.toContainText("waves[");
  await inspect(page, "wave-refused");
  await button(page, "Cancel").click();

  await button(page, "Tiers").click();
  await button(page, "Remove tier 1").click();
  await button(page, "Save").click();
  await expect(alert(page)).toContainText("small has the tier basic");
  await expect(alert(page)).not.toContainText("tenantry");
  await expect(link(page, "See its tenants")).toBeVisible();
  expect((await tenantry.group()).version).toBe(2);
});

test.describe("in a Korean browser", () => {
  test.use({ locale: "ko-KR" });

  test("a refusal is in Korean", async ({ page, open, tenantry }) => {
    await open("/groups/dev");
    await button(page, "설정").click();
    await field(page, "환경").fill("two words");
    await button(page, "저장").click();
    await expect(field(page, "환경")).toHaveAccessibleDescription(/^영문, 숫자/);
    await field(page, "환경").fill("prod");
    await field(page, "브랜치 또는 태그").fill("missing");
    await button(page, "저장").click();
    await expect(field(page, "브랜치 또는 태그")).toHaveAccessibleDescription(/^저장소에 해당 브랜치/);
    expect((await tenantry.group()).version).toBe(1);
  });
});

test("a double click is one action, even where another button takes the place", async ({ page, open, tenantry }) => {
  const rollouts = async () => (await tenantry.api<{ items: Rollout[] }>("GET", "/rollouts")).items;
  const writes: string[] = [];
  page.on("request", (it) => it.method() === "POST" && writes.push(new URL(it.url()).pathname.split("/").at(-1)!));
  await tenantry.saveApp("portal", { tag: "5.2.0" }, { strategy: { waves: [{ percent: 30, soak_seconds: 600 }] } });
  await open("/groups/dev");
  await button(page, "Propagate…").click();
  await button(page, "Propagate version 2").dblclick();
  await expect(pageStatus(page)).toHaveText("Running");

  await button(page, "Pause").click();
  await expect(pageStatus(page)).toHaveText("Paused");
  // The second half of a slow double click.
  await page.getByRole("button", { name: /^Resume/ }).dispatchEvent("click", { detail: 2 });
  await expect(page.getByRole("dialog")).toBeHidden();
  expect((await rollouts()).map(({ status }) => status)).toEqual(["PAUSED"]);
  expect(writes).toEqual(["propagate", "pause"]);
});

test("variables and labels are rows, and each shows the type that is saved", async ({ page, open, tenantry }) => {
  await open("/tenants");
  await button(page, "New tenant").click();
  await field(page, "ID").fill("rows");
  const typed = { zones: '["a", "b"]', seats: "4", release: "1.10", beta: "true" };
  const types = ["json", "number", "text", "boolean"];
  for (const [index, [key, value]] of Object.entries(typed).entries())
    await expect((await addPair(page, "variable", key, value)).getByRole("combobox")).toHaveValue(types[index]!);
  await (await addPair(page, "variable", "pin", "1234")).getByRole("combobox").selectOption("Text");
  const repeated = await addPair(page, "variable", "seats", "5");
  const label = await addPair(page, "label", "ring", "canary, tier=gold");
  await button(page, "Create").click();
  await expect(repeated).toContainText("Another row has the key seats.");
  await expect(label).toContainText("This looks like several labels.");
  await inspect(page, "pairs");

  await repeated.getByRole("button").click();
  for (const box of await label.getByRole("textbox").all()) await box.clear();
  await label.getByPlaceholder("Key").evaluate((input) => {
    const clipboardData = new DataTransfer();
    clipboardData.setData("text", "ring=canary, tier=gold");
    input.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
  });
  await submit(page, "Create");
  const { vars, labels } = await tenantry.tenant("rows");
  expect(vars).toEqual({ zones: ["a", "b"], seats: 4, release: "1.10", beta: true, pin: "1234" });
  expect(labels).toEqual({ ring: "canary", tier: "gold" });
});
