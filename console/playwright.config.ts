import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

function findChromium() {
  const folders = process.env.PATH?.split(delimiter) ?? [];
  const paths = ["chromium", "chromium-browser"].flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM || paths.find((path) => existsSync(path));
  if (!found) throw new Error("Chromium is not on the PATH. Install it, or name its program in CHROMIUM.");
  return found;
}

export default defineConfig({
  testDir: "tests",
  fullyParallel: true,
  forbidOnly: !!process.env.CI,
  workers: 2,
  reporter: "list",
  // Generous, because these only bound a hang.
  timeout: 180_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    locale: "en-US",
    viewport: { width: 1440, height: 900 },
    screenshot: "only-on-failure",
    launchOptions: {
      executablePath: findChromium(),
      // A busy Chromium drops the animated scroll of a key that is pressed just after a table appears.
      args: ["--disable-gpu", "--disable-quic", "--disable-smooth-scrolling"],
    },
  },
});
