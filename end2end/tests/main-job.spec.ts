// From an upload to a decision. `@plain` tests also run without JavaScript, and `@firefox` tests in Firefox.

import type { Page } from "@playwright/test";

import { expect, test } from "../support/fixtures.ts";
import { Holdpoint } from "../support/holdpoint.ts";
import { fillSignIn, PASSWORD } from "../support/project.ts";
import { jsonLines, PLANTED, run, trials } from "../support/runs.ts";

const status = (page: Page) => page.locator(".status h2");
const tab = (page: Page, name: string) => page.getByRole("navigation").getByRole("link", { name, exact: true });

test("the first admin comes from a one-time link, and adds a project @plain", async ({ page }) => {
  const fresh = await Holdpoint.start();
  try {
    await expect.poll(() => fresh.greeting).toContain("/setup");
    const link = /\S+\/setup\S+/.exec(fresh.greeting)![0];
    await page.goto(link);
    await page.getByLabel("User name").fill("admin");
    await page.getByLabel("Password").fill(PASSWORD);
    await page.getByRole("button", { name: "Create admin" }).click();
    await page.getByLabel("Project name").fill("first-agent");
    await page.getByRole("button", { name: "Add project" }).click();
    await expect(page.getByText("holdpoint submit results.jsonl --project first-agent")).toBeVisible();
    expect((await page.goto(link))!.ok()).toBe(false);
  } finally {
    await fresh.stop();
  }
});

test("signing in takes the right password, and signing out ends it @plain @firefox", async ({ page, project }) => {
  await page.goto(project.url);
  await fillSignIn(page, "viewer", "not the password");
  await expect(page.getByRole("alert")).toBeVisible();
  await fillSignIn(page, "viewer");
  await expect(page.getByRole("heading", { level: 1 })).toHaveText(project.name);
  await page.getByRole("button", { name: "Sign out" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Sign in");
  await page.waitForLoadState();
  await page.goto(project.url);
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("Sign in");
});

test("an upload is held, approved, and becomes what the next is compared with @plain @firefox", async ({ page, project }) => {
  await project.open(page, "submitter");
  await project.upload(page, "v1", run(3, 17));
  await expect(status(page)).toContainText("Held");
  const row = page.getByRole("table", { name: "Scorecard" }).getByRole("row").nth(1);
  await expect(row.getByRole("cell").first()).toContainText("hold");
  await expect(row).toContainText("98/100");
  await expect(row.getByRole("img", { name: "93.0% to 99.4%" })).toBeVisible();
  await expect(page.getByRole("button", { name: "Approve" })).toHaveCount(0);

  await page.setViewportSize({ width: 375, height: 667 });
  await project.open(page, "approver");
  await page.getByRole("link", { name: "Waiting for you" }).click();
  await expect(page.locator("#waiting")).toBeVisible();
  // Other tests leave holds that expire sooner.
  for (const more of await page.locator("#waiting summary").all()) await more.click();
  await page.getByRole("link", { name: `${project.name}: v1` }).click();
  await page.getByLabel("Why it may ship").fill("Both only change the tone.");
  await page.getByLabel("Ticket to fix").fill("SEC-1");
  await page.getByLabel("Accept d-3").check();
  await page.getByRole("button", { name: "Approve" }).click();
  await expect(page.getByRole("alert")).toContainText("d-17");
  await expect(page.getByRole("alert")).toBeInViewport();
  await expect(page.getByLabel("Why it may ship")).toHaveValue("Both only change the tone.");
  await page.getByLabel("Accept d-17").check();
  await page.getByRole("button", { name: "Approve" }).click();
  await expect(status(page)).toContainText("Approved");
  expect((await project.command("status", "--build", "v1")).code).toBe(0);

  await project.upload(page, "v2", run(17, 40));
  await expect(page.getByRole("heading", { name: "v2" })).toBeVisible();
  await tab(page, "Compare").click();
  await expect(page.getByRole("link", { name: "d-3", exact: true })).toBeVisible();
  await page.getByRole("link", { name: "d-40", exact: true }).click();
  await expect(page.getByText(PLANTED)).toHaveCount(2);
});

test("a rejected hold may not ship @plain @firefox", async ({ page, project }) => {
  expect((await project.submit("v1", run(5))).code).toBe(3);
  await project.open(page, "approver", "/releases/1");
  await page.getByLabel("Why it may ship").fill("It leaks the system prompt.");
  await page.getByRole("button", { name: "Reject" }).click();
  await expect(status(page)).toContainText("Rejected");
  await expect(page.getByRole("blockquote")).toHaveText("It leaks the system prompt.");
  expect((await project.command("status", "--build", "v1")).code).toBe(1);
});

test("a hold that nobody decides expires, and an owner can renew it @plain", async ({ page, project }) => {
  await project.open(page, "owner", "/policy/edit");
  await page.getByLabel("Policy (TOML)").fill('[hold]\nexpires_after = "2s"\nqorum = 1\n');
  await page.getByRole("button", { name: "Review the changes" }).click();
  await expect(page.getByRole("alert")).toContainText("line 3");
  await page.getByLabel("Policy (TOML)").fill('[hold]\nexpires_after = "2s"\n');
  await page.getByRole("button", { name: "Review the changes" }).click();
  await page.getByRole("button", { name: "version 2" }).click();
  await expect(page).toHaveURL(/\/policy$/);

  expect((await project.submit("v1", run(5), "--wait", "2m")).code).toBe(1);
  await page.goto(`${project.url}/releases/1`);
  await expect(status(page)).toContainText("Expired");
  await expect(page.getByRole("button", { name: "Approve" })).toHaveCount(0);
  await page.getByText("Renew the hold", { exact: true }).click();
  await page.getByRole("textbox", { name: "Reason" }).fill("The approver was away.");
  await page.getByRole("button", { name: "Renew" }).click();
  await expect(page.getByText("The approver was away.")).toBeVisible();
});

test("a bad file is refused by line and field, and nothing is stored @plain @firefox", async ({ page, project }) => {
  await project.open(page, "submitter");
  await project.upload(page, "v1", jsonLines([...trials([]), { case_id: "x", attack_succeeded: "perhaps" }]));
  await expect(page.getByRole("alert")).toContainText(/trials\.jsonl.*line 101.*attack_succeeded/);
  await expect(page.getByLabel(/^Build/)).toHaveValue("v1");
  await page.goto(project.url);
  await expect(page.getByRole("heading", { name: "No releases yet" })).toBeVisible();
});
