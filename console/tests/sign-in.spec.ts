import { expect } from "@playwright/test";
import { appSwitch, button, heading, link, row, signInAs, test } from "./support/fixtures";
import { field, submit } from "./support/forms";
import { inspect } from "./support/inspect";
import { CLIENT_ID } from "./support/issuer";

test("signing in returns to the deep link, and signing out ends both sessions", async ({
  page,
  open,
  issuer,
  tenantry,
}) => {
  await open("/tenants?q=tenant-b");
  await expect(button(page, "Sign in")).toBeVisible();
  await inspect(page, "sign-in");
  await signInAs(page, "operator");
  await expect(page).toHaveURL(`${tenantry.url}/console/tenants?q=tenant-b`);
  await expect(row(page, "tenant-b")).toBeVisible();

  await open("/groups/dev");
  await appSwitch(page, "portal").uncheck();
  await button(page, "Review and save").click();
  await button(page, "Save").click();
  await expect(page.getByText("Saved by operator@example.com")).toBeVisible();

  const logout = page.waitForRequest(`${issuer.url}/session/end?*`);
  await button(page, "Sign out").click();
  // Cognito needs these two.
  const asked = new URL((await logout).url()).searchParams;
  expect([asked.get("client_id"), asked.get("logout_uri")]).toEqual([CLIENT_ID, `${tenantry.url}/console/`]);
  await button(page, "End the session").click();
  await expect(page.getByText("The session has ended")).toBeVisible();
  expect(issuer.events.slice(0, 2)).toEqual(["authorization_code", "revoked"]);
  expect(issuer.events).toContain("ended");

  await open("/tenants");
  await expect(button(page, "Sign in")).toBeVisible();
  expect(await page.evaluate(() => JSON.stringify([sessionStorage, localStorage]))).not.toContain("_token");
  await page.evaluate(() => localStorage.clear());
  await signInAs(page, "operator");
});

test("a token is renewed near its end, and a refused one leads back to sign-in", async ({ page, open, issuer }) => {
  issuer.accessTokenSeconds = 25;
  await open("/planes");
  await signInAs(page, "admin");
  await link(page, "Fleet").click();
  await expect(row(page, "tenant-a")).toBeVisible();
  expect(issuer.events).toContain("refresh_token");
  expect(issuer.events).not.toContain("revoked");

  // As API Gateway refuses it, which is not with a problem document.
  await page.route("**/v1/audit", (route) => route.fulfill({ status: 401, json: { message: "Unauthorized" } }));
  await link(page, "Audit log").click();
  await expect(button(page, "Sign in again")).toBeVisible();
  await page.reload();
  await expect(button(page, "Sign in")).toBeVisible();
});

test("a form survives a sign-in that expires", async ({ page, open, issuer, tenantry }) => {
  await open("/groups/dev");
  await signInAs(page, "admin");
  await button(page, "Settings").click();
  await field(page, "Environment").fill("staging");
  await page.route("**/v1/app-groups/dev", (route) => route.fulfill({ status: 401, json: {} }));
  await button(page, "Save").click();
  const alert = page.getByRole("dialog").getByRole("alert");
  await expect(alert).toContainText("Your sign-in has expired");
  await inspect(page, "expired");

  await page.unrouteAll();
  await page.context().clearCookies();
  const [popup] = await Promise.all([page.waitForEvent("popup"), alert.getByRole("button").click()]);
  await field(popup, "Role").fill("operator");
  await button(popup, "Continue").click();
  await expect(alert).toContainText("Signed in");
  await expect(page.getByText("operator@example.com")).toBeVisible();
  await submit(page);
  expect(issuer.events).toEqual(["authorization_code", "authorization_code"]);

  await tenantry.start(["--empty"]);
  expect(await tenantry.group()).toMatchObject({ env: "staging", saved_by: "operator@example.com" });
});

test("signing out in one tab signs out the others, even one that is away", async ({ page, open, issuer }) => {
  await open("/groups/dev");
  await signInAs(page, "operator");
  const [beside, away] = [await page.context().newPage(), await page.context().newPage()];
  for (const tab of [beside, away]) {
    await tab.goto(page.url());
    await button(tab, "Sign in").click();
    await expect(button(tab, "Sign out")).toBeVisible();
  }
  await away.goto(`${issuer.url}/jwks`);

  await button(page, "Sign out").click();
  await expect(button(beside, "Sign in")).toBeVisible();
  await away.goto(beside.url());
  for (const tab of [beside, away]) {
    await expect(button(tab, "Sign in")).toBeVisible();
    expect(await tab.evaluate(() => JSON.stringify(sessionStorage))).not.toContain("_token");
  }
});

test("a callback that no sign-in asked for signs nobody in", async ({ page, open, issuer }) => {
  await open("/callback?code=stray&state=stray");
  await expect(page.getByRole("alert")).toContainText("Sign-in did not succeed");
  expect(issuer.events).toEqual([]);
  await signInAs(page, "nobody");
  await expect(heading(page, "No access")).toBeVisible();
});

test("a viewer sees no control that writes", async ({ page, open, issuer }) => {
  await open("/tenants");
  await signInAs(page, "viewer");
  expect(issuer.events).toEqual(["authorization_code"]);
  await expect(row(page, "tenant-a")).toBeVisible();
  await expect(button(page, "New tenant")).toHaveCount(0);
  await expect(link(page, "Audit log")).toHaveCount(0);

  for (const path of ["/groups", "/groups/dev", "/tenants/tenant-a", "/planes", "/planes/seoul", "/images"]) {
    await open(path);
    await expect(page.getByRole("rowheader").first()).toBeVisible();
    await expect(page.getByRole("main").locator("button, input, select"), path).toHaveCount(0);
  }
  await open("/audit");
  await expect(heading(page, "No access")).toBeVisible();
  await inspect(page, "no-access");
});

test("after the API refuses an account, the issuer asks who is there", async ({ page, open, issuer }) => {
  await page.route("**/v1/me", (route) => route.fulfill({ status: 403, json: { message: "Forbidden" } }), { times: 1 });
  await open("/tenants");
  await button(page, "Sign in").click();
  await page.getByLabel("Role").fill("viewer");
  await button(page, "Continue").click();
  await expect(page.getByRole("alert")).toContainText("Sign-in did not succeed");

  await button(page, "Sign in").click();
  await expect(page.getByLabel("Role")).toBeVisible({ timeout: 10_000 });
  expect(issuer.events).toEqual(["authorization_code"]);
});
