// A browser tells a page that a dialog closed only later, and a busy one after the next key or reply.
import { expect, type Page } from "@playwright/test";
import { button, holdRequests, test } from "./support/fixtures";

/** Holds back each `close` event until the returned function is called. */
async function holdCloseEvents(page: Page) {
  const held = await page.evaluateHandle(() => {
    const dialogs: (EventTarget | null)[] = [];
    const hold = (event: Event) => {
      if (!event.isTrusted) return;
      event.stopPropagation();
      dialogs.push(event.target);
    };
    addEventListener("close", hold, { capture: true });
    return dialogs;
  });
  return () =>
    held.evaluate(async (dialogs) => {
      await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
      for (const dialog of dialogs.splice(0)) dialog?.dispatchEvent(new Event("close"));
    });
}

test("a dialog opens again at once, however it was left", async ({ page, open }) => {
  await open("/groups/dev");
  const release = await holdCloseEvents(page);
  const opener = button(page, "Propagate…");
  await opener.click();

  const escape = () => page.keyboard.press("Escape");
  for (const leave of [escape, escape, () => button(page, "Cancel").press("Enter")]) {
    await expect(page.getByRole("dialog")).toBeVisible();
    await leave();
    await expect(opener).toBeFocused();
    await page.keyboard.press("Enter");
    await release();
    await expect(button(page, "Propagate version 1")).toBeVisible();
  }
});

test("a write that fails just after Escape still shows why", async ({ page, open }) => {
  await open("/groups/dev");
  const release = await holdCloseEvents(page);
  const fail = await holdRequests(page, "**/propagate");
  await button(page, "Propagate…").click();
  await button(page, "Propagate version 1").click();
  await expect(button(page, "Cancel")).toBeDisabled();

  for (let presses = 0; presses < 3; presses++) await page.keyboard.press("Escape");
  fail();
  const reason = page.getByText("the table could not be reached");
  await expect(reason).toBeAttached();
  await release();
  await expect(reason).toBeVisible();
});
