// What a test can ask for. Any script error or breach of the content security policy fails it.

import { test as base, expect } from "@playwright/test";

import { Holdpoint } from "./holdpoint.ts";
import { addAccounts, Project } from "./project.ts";

export { expect };

export const test = base.extend<{ project: Project }, { holdpoint: Holdpoint; demo: Holdpoint }>({
  holdpoint: [
    async ({}, use) => {
      const holdpoint = await Holdpoint.start();
      await addAccounts(holdpoint);
      await use(holdpoint);
      await holdpoint.stop();
    },
    { scope: "worker" },
  ],
  demo: [
    async ({}, use) => {
      const demo = await Holdpoint.start(["demo"]);
      await use(demo);
      await demo.stop();
    },
    { scope: "worker", timeout: 600_000 },
  ],
  project: async ({ holdpoint }, use) => use(await Project.add(holdpoint)),
  page: async ({ page }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => {
      const isStatus = message.text().startsWith("Failed to load resource");
      if (message.type() === "error" && !isStatus) errors.push(message.text());
    });
    await use(page);
    expect(errors).toEqual([]);
  },
});
