import { expect } from "@playwright/test";
import { button, row, test } from "./support/fixtures";
import { field, submit } from "./support/forms";
import { inspect } from "./support/inspect";

test("a role is created, changed and deleted", async ({ page, open, tenantry }) => {
  const role = () => tenantry.api("GET", "/roles/support");
  await open("/roles");
  await button(page, "New role").click();
  await field(page, "ID").fill("support");
  await field(page, "Sign-in groups").fill("first-line, second-line");
  await field(page, "Approve waves").check();
  await field(page, "Read the audit log").check();
  await field(page, "dev").check();
  await button(page, "Create").click();
  await expect(page.getByRole("alert")).toContainText("cannot have a permission over the whole installation");
  await inspect(page, "new-role");
  await field(page, "Read the audit log").uncheck();
  await submit(page, "Create");
  const created = { groups: ["first-line", "second-line"], permissions: ["approve_rollouts"], app_groups: ["dev"] };
  expect(await role()).toMatchObject(created);

  await button(page, "Edit support").click();
  await field(page, "Scopes").fill("tenantry/support");
  await submit(page);
  expect(await role()).toMatchObject({ ...created, scopes: ["tenantry/support"] });
  await expect(row(page, "second-line")).toContainText("tenantry/support");
  await inspect(page, "roles");

  await button(page, "Delete support").click();
  await submit(page, "Delete");
  await expect(role()).rejects.toThrow("404");
});
