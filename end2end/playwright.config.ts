import { defineConfig } from "@playwright/test";
import which from "which";

const browser = ["chromium", "chromium-browser", "google-chrome"]
  .map((name) => which.sync(name, { nothrow: true }))
  .find((path) => path !== null);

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
  ],
});
