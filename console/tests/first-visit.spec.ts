import { expect } from "@playwright/test";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { appSwitch, button, heading, link, pageStatus, test } from "./support/fixtures";
import { field, submit } from "./support/forms";
import { inspect } from "./support/inspect";

test("a first visit leads to a first tenant, past each mistake", async ({ page, open, tenantry }) => {
  // An empty system, which borrows only the example's registry and repositories.
  const [example, empty] = [tenantry.exampleDir, join(tenantry.root, "empty")];
  await tenantry.start(["--empty"], empty);
  const step = (title: string) => page.getByRole("listitem").filter({ has: heading(page, title) });

  await open("/groups");
  await expect(heading(page, "No app groups yet")).toBeVisible();
  await inspect(page, "empty");

  await open("/");
  await expect(button(page, "New app group")).toBeVisible();
  await inspect(page, "welcome");
  await button(page, "New app group").click();
  await field(page, "ID").fill("prod");
  await field(page, "Template repository").fill(join(example, "missing.git"));
  await field(page, "Registry prefix").fill("saas/dev/");
  await button(page, "Find apps").click();
  await expect(field(page, "Template repository")).toHaveAccessibleDescription(/no Git repository.*missing.git/);
  await inspect(page, "new-group-refused");

  await field(page, "Template repository").fill(join(example, "template.git"));
  await button(page, "Find apps").click();
  await expect(page.getByText("The registry has no image for this template")).toBeVisible();
  await inspect(page, "empty-registry");
  copyFileSync(join(example, "registry.json"), join(empty, "registry.json"));
  await button(page, "Look again").click();
  await appSwitch(page, "portal").check();
  await field(page, "Value of domain").fill("example.com");
  await expect(field(page, "Value of max_replicas")).toBeVisible();
  await inspect(page, "new-group");
  await submit(page, "Create");
  await expect(step("Choose the apps")).toContainText(/Needs values.*vars.max_replicas/);

  await button(page, "New plane").click();
  await field(page, "ID").fill("busan");
  await field(page, "Tenants repository").fill(join(example, "tenant.git"));
  await field(page, "Path in the repository").fill("busan");
  await inspect(page, "new-plane");
  await submit(page, "Create");
  await expect(step("Say where tenants live")).toContainText(/Needs mending.*tenant\.git/);
  await expect(button(page, "New tenant")).toBeHidden();
  await inspect(page, "welcome-broken");
  await link(page, "Open busan").click();
  await button(page, "Edit").click();
  await field(page, "Tenants repository").fill(join(example, "tenants.git"));
  await submit(page);

  await open("/");
  await expect(step("Say where tenants live")).toContainText("Done");
  await button(page, "New tenant").click();
  await field(page, "ID").fill("first");
  await button(page, "Create").click();
  await expect(page.getByRole("dialog").getByRole("alert").first()).toHaveText("Fill this in.");
  await inspect(page, "new-tenant");
  await field(page, "Environment").fill("prod");
  await field(page, "Value of max_replicas").fill("4");
  await button(page, "Create").click();
  await expect(heading(page, "first")).toBeVisible();
  await expect(pageStatus(page)).toHaveText("Up to date");
  expect(tenantry.tenantsGit("ls-tree", "--name-only", "main:busan/first/apps")).toBe("portal");
  expect(tenantry.tenantsGit("show", "main:busan/first/apps/portal/hpa.yaml")).toContain("maxReplicas: 4");
});
