import { test as base, expect, type Page, type Response } from "@playwright/test";
import { CLIENT_ID, Issuer } from "./issuer";
import { Tenantry } from "./tenantry";

type Fixtures = {
  /** Runs with the example loaded. */
  tenantry: Tenantry;
  /** Asking for it restarts `tenantry` so that everyone must sign in. */
  issuer: Issuer;
  /** Opens a path of the console. */
  open: (path: string) => Promise<Response | null>;
};

export const test = base.extend<Fixtures>({
  // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
  tenantry: async ({}, use) => {
    const tenantry = new Tenantry();
    try {
      await tenantry.start();
      await tenantry.untilSettled();
      await use(tenantry);
    } finally {
      await tenantry.remove();
    }
  },

  issuer: async ({ tenantry }, use) => {
    const issuer = new Issuer();
    try {
      await issuer.start();
      await tenantry.start(["--empty", "--oidc-issuer", issuer.url, "--oidc-client-id", CLIENT_ID]);
      issuer.register(tenantry.url);
      await use(issuer);
    } finally {
      issuer.stop();
    }
  },

  open: ({ page, tenantry }, use) => use((path) => page.goto(`${tenantry.url}/console${path}`)),

  // Every test fails on an uncaught error, or on anything that the content security policy had to stop.
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(String(error)));
    await page.exposeFunction("reportViolation", (violation: string) => faults.push(violation));
    await page.addInitScript(`addEventListener("securitypolicyviolation", (event) =>
      reportViolation("CSP " + event.effectiveDirective + ": " + event.blockedURI + " " + event.sample))`);
    await use(page);
    expect(faults).toEqual([]);
  },
});

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
export const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
export const heading = (page: Page, name: string) => page.getByRole("heading", { name, exact: true });
export const appSwitch = (page: Page, name: string) => page.getByRole("switch", { name, exact: true });
export const row = (page: Page, text: string) => page.getByRole("row").filter({ hasText: text });
/** The status beside the page's title. */
export const pageStatus = (page: Page) => page.locator("h1 + [role=status]");

/** Opens the dialog of a rollout's command, and confirms it once its plan is there. */
export async function steer(page: Page, command: string) {
  await button(page, `${command}…`).click();
  await button(page, command).click();
}

export async function signInAs(page: Page, role: string) {
  await button(page, "Sign in").click();
  await page.getByLabel("Role").fill(role);
  await button(page, "Continue").click();
  await expect(page.getByText(`${role}@example.com`).first()).toBeVisible();
}

/** Requests to this address wait until the returned function is called, and then fail. */
export async function holdRequests(page: Page, url: string) {
  let fail = () => {};
  const failure = new Promise<void>((resolve) => (fail = resolve));
  await page.route(url, async (route) => {
    await failure;
    await route.fulfill({ status: 503, json: { detail: "the table could not be reached" } });
  });
  return fail;
}
