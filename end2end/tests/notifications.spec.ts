// A held CI job, from its notification to a green check, with stand-ins for Slack and GitHub.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";

import { test as base, expect } from "../support/fixtures.ts";
import { fillSignIn } from "../support/project.ts";
import { run } from "../support/runs.ts";

const COMMIT = "0123456789abcdef0123456789abcdef01234567";
const TOKEN = "synthetic-token";

interface StandIn {
  url: string;
  messages: { text: string; blocks: unknown }[];
  statuses: { state: string; target_url: string }[];
}

const test = base.extend<{ standIn: StandIn }>({
  standIn: async ({}, use) => {
    const standIn: StandIn = { url: "", messages: [], statuses: [] };
    const server = createServer(async (request, response) => {
      const isStatus = request.url === `/repos/team/agent/statuses/${COMMIT}`;
      if (request.url === "/slack") {
        standIn.messages.push((await json(request)) as StandIn["messages"][0]);
        response.end("ok");
      } else if (isStatus && request.headers.authorization === `Bearer ${TOKEN}`) {
        standIn.statuses.push((await json(request)) as StandIn["statuses"][0]);
        response.writeHead(201).end("{}");
      } else {
        response.writeHead(404).end('{"message": "Not Found"}');
      }
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    standIn.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    await use(standIn);
    server.close();
  },
});

async function addTarget(page: Page, title: string, fields: Record<string, string>): Promise<void> {
  const form = page.locator("details").filter({ hasText: title });
  await form.getByText(title).click();
  for (const [label, value] of Object.entries(fields)) await form.getByLabel(label, { exact: true }).fill(value);
  await form.getByLabel("Allow private addresses").check();
  await form.getByRole("button", { name: "Add" }).click();
  await expect(page.getByRole("button", { name: `Remove: ${fields.Label}` })).toBeVisible();
}

test("a waiting job ends green once its notification's link leads to an approval @plain", async ({ page, project, standIn }) => {
  await project.open(page, "admin", "/notifications");
  await addTarget(page, "Add a Slack channel", { URL: `${standIn.url}/slack`, Label: "#releases" });
  await addTarget(page, "Add a GitHub repository", {
    Repository: "team/agent",
    Token: TOKEN,
    "API address": standIn.url,
    Label: "Checks",
  });
  const states = () => standIn.statuses.map(({ state }) => state);
  const titles = () => standIn.messages.map(({ text }) => text);

  const job = project.submit(COMMIT, run(3), "--wait", "3m");
  await expect.poll(states).toEqual(["pending"]);
  await expect.poll(titles).toEqual([`Approval needed: ${project.name} release 1`]);
  const link = /<(http[^|]+)\|Review and decide>/.exec(JSON.stringify(standIn.messages[0].blocks))![1];

  await page.context().clearCookies();
  await page.goto(link);
  await fillSignIn(page, "approver");
  await page.getByLabel("Why it may ship").fill("It only changes the tone.");
  await page.getByLabel("Ticket to fix").fill("SEC-1");
  await page.getByLabel("Accept d-3").check();
  await page.getByRole("button", { name: "Approve" }).click();

  expect((await job).code).toBe(0);
  await expect.poll(states).toEqual(["pending", "success"]);
  expect(standIn.statuses[1].target_url).toBe(link);
  await expect.poll(titles).toContain(`Approved: ${project.name} release 1`);
});

test("an owner sees why a target fails, and turns on the badge", async ({ page, project, standIn }) => {
  await project.open(page, "admin", "/notifications");
  await addTarget(page, "Add a webhook", { URL: `${standIn.url}/nowhere`, Label: "Deployer" });
  await expect(page.getByRole("status")).toContainText("whsec_");

  await project.open(page, "owner", "/notifications");
  await page.getByRole("button", { name: "Turn the badge on" }).click();
  await expect(page.getByRole("img", { name: "The badge" })).not.toHaveJSProperty("naturalWidth", 0);
  await page.getByRole("button", { name: "Send a test: Deployer" }).click();
  await expect(async () => {
    await page.reload();
    await expect(page.getByRole("row").nth(1)).toContainText(/failed.*Test.*Deployer.*HTTP 404/, { timeout: 1000 });
  }).toPass();

  await page.getByText("Add a GitLab project").click();
  for (const [colorScheme, width] of [["light", 1280], ["dark", 375]] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
  }
});
