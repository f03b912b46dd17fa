import { expect, type Locator, type Page } from "@playwright/test";
import { button } from "./fixtures";

export const field = (within: Page | Locator, label: string) => within.getByLabel(label, { exact: true });

/** Adds a row to the variables or the labels, and returns it. */
export async function addPair(within: Page | Locator, kind: "variable" | "label", key: string, value: string) {
  const add = within.getByRole("button", { name: `Add a ${kind}` }).first();
  await add.click();
  const rows = add.locator("xpath=ancestor::fieldset[1]").locator(".pair");
  const row = rows.nth((await rows.count()) - 1);
  await row.getByPlaceholder("Key").fill(key);
  await row.getByPlaceholder("Value").fill(value);
  return row;
}

/** Sends the open dialog, which must succeed. */
export async function submit(page: Page, label = "Save") {
  await button(page, label).click();
  await expect(page.getByRole("dialog")).toBeHidden();
}
