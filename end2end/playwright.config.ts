import { defineConfig } from "@playwright/test";
import which from "which";

const find = (...names: string[]) => names.map((name) => which.sync(name, { nothrow: true })).find((path) => path !== null);
const [browser, firefox] = [find("chromium", "chromium-browser", "google-chrome"), find("firefox-esr", "firefox")];
// The channel drives a stock Firefox, through WebDriver BiDi. Playwright 1.65 sends a command that Firefox ESR lacks, so we stay below it.
const inFirefox = { browserName: "firefox", channel: "moz-firefox", launchOptions: { executablePath: firefox } } as const;

export default defineConfig({
  testDir: "tests",
  reporter: "list",
  forbidOnly: true,
  workers: 1,
  timeout: 240_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 60_000,
    screenshot: "only-on-failure",
    launchOptions: { executablePath: process.env.HOLDPOINT_BROWSER ?? browser },
  },
  projects: [
    { name: "scripts" },
    { name: "no scripts", use: { javaScriptEnabled: false }, grep: /@plain/ },
    ...(firefox ? [{ name: "firefox", use: inFirefox, grep: /@firefox/ }] : []),
  ],
});
