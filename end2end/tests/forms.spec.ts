// What every form promises: it keeps what was typed, acts once, and undoes nobody's change.

import type { Page } from "@playwright/test";

import { expect, test } from "../support/fixtures.ts";
import { awake, button, meanwhile, reject, savePolicy, status } from "../support/live.ts";
import { fillSignIn, PASSWORD, type Project } from "../support/project.ts";
import { run } from "../support/runs.ts";

const note = (page: Page) => page.getByLabel("Why it may ship");

async function fillApproval(page: Page): Promise<void> {
  await page.getByLabel("Accept d-5").check();
  await note(page).fill("It only changes the tone.");
  await page.getByLabel("Ticket to fix").fill("SEC-1");
}

test("a double click on Approve records one decision, and shows it @plain", async ({ page, project, javaScriptEnabled }) => {
  await project.submit("v1", run(5));
  await project.open(page, "approver", "/releases/1");
  await awake(page, javaScriptEnabled);
  await fillApproval(page);
  // The first answer is held back, so that the second click comes before it.
  let answers = 0;
  await page.route("**/decide", async (route) => {
    const response = await route.fetch({ maxRedirects: 0 });
    if (answers++ === 0) await new Promise((resolve) => setTimeout(resolve, 1000));
    await route.fulfill({ response });
  });
  await button(page, "Approve").dblclick({ delay: 100 });
  await expect(status(page)).toContainText("Approved");
  await expect(page.getByText("Your approval is recorded.")).toBeVisible();
  await expect(page.getByText("It was not recorded")).toHaveCount(0);
  await expect(page.getByText("approver approved it")).toHaveCount(1);
  await page.unrouteAll({ behavior: "wait" });
});

test("a reload after making a token or a webhook makes no second one @plain", async ({ page, project, javaScriptEnabled }) => {
  await project.open(page, "owner", "/tokens");
  await awake(page, javaScriptEnabled);
  await page.getByLabel("Label").fill("deploy");
  await page.getByRole("combobox", { name: "Job" }).selectOption("deploy");
  await button(page, "Create token").click();
  await expect(page.getByRole("status")).toContainText("holdpoint_");
  await expect(page.getByLabel("Label")).toHaveValue("");
  await page.reload();
  await expect(page.getByRole("cell", { name: /^deploy/ })).toHaveCount(1);

  await page.goto(`${project.url}/notifications`);
  await awake(page, javaScriptEnabled);
  const form = page.locator("details").filter({ hasText: "Add a webhook" });
  await form.getByText("Add a webhook").click();
  await form.getByLabel("URL").fill("https://localhost/hook");
  await form.getByRole("button", { name: "Add" }).click();
  await expect(page.getByRole("status")).toContainText("whsec_");
  await page.reload();
  await expect(button(page, "Remove: Webhook")).toHaveCount(1);
});

test("a token for no days is refused by its field, which keeps its value @plain", async ({ page, project, javaScriptEnabled }) => {
  await project.open(page, "owner", "/tokens");
  await awake(page, javaScriptEnabled);
  await page.getByLabel("Label").fill("deploy");
  for (const days of ["0", "-1", "70000"]) {
    await page.getByLabel("Days until").fill(days);
    await Promise.all([page.waitForResponse("**/tokens"), button(page, "Create token").click()]);
    await expect(page.getByRole("alert")).toContainText("The days until it expires must be");
    await expect(page.getByLabel("Days until")).toHaveValue(days);
    await expect(page.getByLabel("Days until")).toHaveAttribute("aria-invalid");
    await expect(page.getByLabel("Label")).toHaveValue("deploy");
    await expect(page.getByLabel("Label")).not.toHaveAttribute("aria-invalid");
  }
  await expect(page.getByRole("cell", { name: /^deploy/ })).toHaveCount(0);
});

test("Back keeps what was typed, before and after a refusal @plain", async ({ page, project, javaScriptEnabled }) => {
  await project.submit("v1", run(5));
  await project.open(page, "approver", "/releases/1");
  await fillApproval(page);
  for (const ticket of ["SEC-1", "later"]) {
    if (ticket === "later") {
      await awake(page, javaScriptEnabled);
      await page.getByLabel("Ticket to fix").fill(ticket);
      await button(page, "Approve").click();
      await expect(page.getByRole("alert")).toContainText("The ticket must be");
    }
    await page.getByRole("link", { name: "Planner" }).click();
    await expect(page).toHaveURL(/planner/);
    await page.goBack();
    await expect(note(page)).toHaveValue("It only changes the tone.");
    await expect(page.getByLabel("Ticket to fix")).toHaveValue(ticket);
    await expect(page.getByLabel("Accept d-5")).toBeChecked();
  }
});

test("what was typed outlasts an ended sign-in @plain", async ({ page, project, javaScriptEnabled }) => {
  await project.submit("v1", run(5));
  await project.open(page, "approver", "/releases/1");
  await awake(page, javaScriptEnabled);
  await fillApproval(page);
  await page.context().clearCookies();
  await button(page, "Approve").click();
  await expect(page.getByRole("alert")).toContainText("Your sign-in has ended");
  await fillSignIn(page, "approver", "not the password");
  await expect(page.getByRole("alert")).not.toContainText("Your sign-in has ended");
  await fillSignIn(page, "approver");
  await expect(page.getByRole("alert")).toContainText("has not been sent yet");
  await expect(note(page)).toHaveValue("It only changes the tone.");
  await button(page, "Approve").click();
  await expect(status(page)).toContainText("Approved");
});

test("a decision that comes too late shows what was written @plain", async ({ page, project }) => {
  await project.submit("v1", run(5));
  await project.open(page, "approver", "/releases/1");
  await fillApproval(page);
  await meanwhile(page, project, "owner", "/releases/1", reject);
  await button(page, "Approve").click();
  await expect(page.locator(".unsent")).toContainText("It only changes the tone.");
  await expect(status(page)).toContainText("Rejected");
});

test("a rejection does not mind what is in the ticket @plain", async ({ page, project }) => {
  await project.submit("v1", run(5));
  await project.open(page, "approver", "/releases/1");
  await page.getByLabel("Ticket to fix").fill("n/a");
  await reject(page);
});

test("a removal asks first @plain", async ({ page, project, javaScriptEnabled }) => {
  await project.open(page, "owner", "/members");
  await awake(page, javaScriptEnabled);
  await button(page, "Remove viewer").click();
  await expect(page.getByRole("dialog")).toContainText("Remove viewer from the project?");
  await button(page, "Cancel").click();
  await page.reload();
  await awake(page, javaScriptEnabled);
  await button(page, "Remove viewer").click();
  await button(page, "Yes, remove").click();
  await expect(page.getByRole("status")).toHaveText("viewer is no longer a member.");
  await expect(button(page, "Remove viewer")).toHaveCount(0);
  await expect(page.getByRole("dialog")).toHaveCount(0);
});

test("saving an email from an old Admin page does not enable the account again @plain", async ({ page, project, javaScriptEnabled }) => {
  const name = `user-of-${project.name}`;
  await project.holdpoint.admin(["user", "add", name, "--password-stdin"], PASSWORD);
  const open = async (page: Page) => {
    await page.goto(`${project.holdpoint.url}/admin`);
    await page.getByRole("link", { name }).click();
  };
  await project.open(page, "admin");
  await open(page);
  await awake(page, javaScriptEnabled);
  await page.getByLabel("Email address").fill(`${name}@example.com`);
  await meanwhile(page, project, "admin", "", async (other) => {
    await open(other);
    await other.getByLabel("Disabled").check();
    await button(other, "Save").click();
    await expect(other.getByRole("status")).toBeVisible();
  });
  await button(page, "Save").click();
  await expect(page.getByRole("alert")).toContainText(`${name} is now disabled`);
  await expect(page.getByLabel("Disabled")).toBeChecked();
  await button(page, "Save").click();
  await expect(page.getByRole("row", { name })).toContainText(`${name}@example.comdisabled`);
});

test("a colleague comes in by a link that works once @plain", async ({ page, project }) => {
  const name = `new-to-${project.name}`;
  await project.holdpoint.admin(["user", "add", name, "--password-stdin"], "one that is forgotten");
  await project.open(page, "admin");
  await page.goto(`${project.holdpoint.url}/admin/user?name=${name}`);
  await button(page, "Make a link").click();
  const link = await page.getByRole("status").locator("pre").innerText();
  await page.context().clearCookies();
  await page.goto(link);
  await page.getByLabel(/password/i).fill(PASSWORD);
  await page.getByRole("button").click();
  await expect(page.getByRole("link", { name })).toBeVisible();
  expect((await page.goto(link))!.ok()).toBe(false);
});

/** Each form that guards against a stale view: how it is begun, and what someone else then changes. */
const GUARDED: Record<string, (project: Project) => { path: string; field: string | RegExp; first?: string; change: () => Promise<unknown> }> = {
  "a person's page": (project) => ({
    path: "/../../admin/user?name=viewer",
    field: "GitHub name",
    change: () => project.asAdmin("PATCH", "/api/v1/users/viewer", { gitlab: project.name }),
  }),
  "the policy editor": (project) => ({ path: "/policy/edit", field: /^Policy \(TOML\)/, change: () => project.savePolicy("min_cases = 150\n") }),
  "the members page": (project) => ({
    path: "/members",
    field: "User name",
    change: () => project.holdpoint.admin(["member", "remove", project.name, "viewer"]),
  }),
  "the reading options": (project) => ({
    path: "/options",
    field: "Scorer or detector",
    change: () => project.asAdmin("PUT", `/api/v1/projects/${project.name}/options`, { high: "safe" }),
  }),
  "a failure's page": (project) => ({
    path: "/failure?id=1",
    field: "Ticket",
    change: () => project.asAdmin("POST", `/api/v1/projects/${project.name}/failures/triage`, { failures: [1], ticket: "SEC-9" }),
  }),
  "adopting a release": (project) => ({
    path: "/releases/1",
    first: "Adopt as the baseline",
    field: "Reason",
    change: () => project.submit("v2", run()),
  }),
};

for (const [name, describe] of Object.entries(GUARDED)) {
  test(`Back does not put an old draft into ${name} once someone has changed it @plain`, async ({ page, project }) => {
    const { path, first, field, change } = describe(project);
    const control = page.getByLabel(field, { exact: true }).and(page.locator("[name*='~~']"));
    await project.submit("v1", run(5));
    await project.open(page, "admin");
    await page.goto(project.url + path);
    if (first) await page.getByText(first, { exact: true }).click();
    await control.fill("old-draft");
    await page.getByRole("link", { name: "Planner" }).click();
    await expect(page).toHaveURL(/planner/);
    await change();
    await page.goBack();
    await expect(control).not.toHaveValue("old-draft");
  });
}

test("a role set from an old Members page does not bring back a removed member @plain", async ({ page, project }) => {
  await project.open(page, "owner", "/members");
  await project.holdpoint.admin(["member", "remove", project.name, "viewer"]);
  await page.getByLabel("User name").fill("viewer");
  await page.getByLabel("Role").selectOption("approver");
  await button(page, "Set role").click();
  await expect(page.getByRole("alert")).toContainText("viewer is no longer a member");
  await button(page, "Set role").click();
  await expect(page.getByRole("status")).toHaveText("viewer now has the role approver.");
});

test("the policy editor shows another owner's change before it can be undone @plain", async ({ page, project }) => {
  await project.open(page, "owner", "/policy/edit");
  await meanwhile(page, project, "admin", "/policy/edit", (other) => savePolicy(other, "min_cases = 150\n"));
  await page.getByLabel("Policy (TOML)").fill("min_trials = 2\n");
  await button(page, "Review the changes").click();
  await expect(page.getByRole("alert")).toContainText("admin saved version 2 while you were editing");
  await expect(page.locator("ins")).toHaveText("+ min_cases = 150");
  await expect(page.getByRole("button", { name: "Sign and save" })).toHaveCount(0);

  await page.getByLabel("Policy (TOML)").fill("min_cases = 150\nmin_trials = 2\n");
  await button(page, "Review against version 2").click();
  await expect(page.locator("ins")).toHaveText("+ min_trials = 2");
  await button(page, "Sign and save as version 3").click();
  await expect(page.getByRole("status")).toHaveText("Version 3 is in force.");
});

test("the policy editor numbers every line, level with its text @plain", async ({ page, project }) => {
  await project.open(page, "owner", "/policy/edit");
  const editor = page.getByLabel("Policy (TOML)");
  await editor.fill(`${"# a comment\n".repeat(199)}min_casse = 1`);
  await button(page, "Review the changes").click();
  await expect(page.getByRole("alert")).toContainText("line 200");
  await expect(page.locator(".line-numbers")).toHaveAttribute("data-numbers", /^1\n2\n[^]*\n200\n/);
  const [text, numbers] = [await editor.boundingBox(), await page.locator(".line-numbers").boundingBox()];
  expect([numbers!.y, numbers!.height]).toEqual([text!.y, text!.height]);
  expect(text!.height).toBeGreaterThan(200 * 20);
});
