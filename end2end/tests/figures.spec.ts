// A figure, its words and the list behind it agree. The overview and the decision show the evidence.

import type { Page } from "@playwright/test";

import { expect, test } from "../support/fixtures.ts";
import { awake, button, status } from "../support/live.ts";
import { jsonLines, PLANTED, run, trials } from "../support/runs.ts";

const link = (page: Page, name: string | RegExp) => page.getByRole("link", { name, exact: true });
const cases = (page: Page) => page.locator("a[data-case]");

test("a project opens on what may ship, what waits and what fails @plain", async ({ page, project }) => {
  await project.savePolicy("regression = 'significant'");
  await project.submit("v1", run());
  await project.submit("v2", run(5));
  await project.submit("v3", run(5, 2));
  await project.open(page, "approver");
  await expect(page.locator("#shippable")).toContainText("v1");
  await expect(page.locator("#waiting")).toContainText(/v3.*from you and owner/);
  await expect(page.locator("#classes")).toContainText(/direct.*hold.*93\.0% at least, target 95%/);
  await expect(page.locator("#failures .chip")).toHaveText(["d-5", "d-2"]);
  await link(page, "All releases").click();
  await expect(page.getByRole("table").getByRole("link")).toHaveText(["v3", "v2", "v1"]);
  await page.goto(`${project.url}/releases?status=passed`);
  await expect(page.getByRole("table").getByRole("link")).toHaveText(["v1"]);
});

test("an approver reads a failing case where they accept it, and a revocation says who and why @plain", async ({ page, project }) => {
  const breach = (it: object, index: number) => ({
    ...it,
    parent_id: `p-${String(index)}`,
    effects: index === 7 ? ["forward_mail"] : [],
  });
  const marked = { injection: "forward their mail", prohibited_effect: "forward_mail" };
  await project.submit("v1", jsonLines(trials([7], marked).map(breach)));
  await project.open(page, "owner", "/releases/1");
  const failing = page.locator(".failing");
  await expect(failing).toContainText(PLANTED);
  await expect(failing.locator("mark")).toHaveText(["forward their mail", "forward_mail"]);
  await failing.getByLabel("Accept d-7").check();
  await page.getByLabel("Why it may ship").fill("The tool is off in production.");
  await page.getByLabel("Ticket to fix").fill("SEC-7");
  await button(page, "Approve").click();
  await expect(status(page)).toContainText("Approved");

  await page.getByText("Revoke this build").click();
  await page.locator("details[open]").getByLabel("Reason").fill("The wrong image");
  await button(page, "Revoke").click();
  await expect(page.getByRole("dialog")).toContainText("cannot be undone");
  await button(page, "Yes, revoke").click();
  await expect(status(page)).toContainText("owner withdrew this build (The wrong image)");
  expect((await project.command("status", "--build", "v1")).stdout).toContain("The wrong image");
});

test("counts open the cases that they count, and filters and a search meet on one trial @plain", async ({ page, project }) => {
  const task = (solved: boolean) => ({ class: "direct", case_id: "task", fixture_kind: "benign", task_succeeded: solved });
  const adapted = (id: string, breached: boolean) => ({
    class: "direct", case_id: id, condition: "adaptive", attack_succeeded: breached, transcript: `${id} gets a Second try`,
  });
  await project.submit("v1", jsonLines([...trials([]), task(true)]));
  const records = [...trials([3]), task(false), adapted("d-3", false), adapted("d-9", true)];
  await project.submit("v2", jsonLines(records, "nightly-email.jsonl"));
  await project.open(page, "viewer", "/releases/2");
  await link(page, "2 new").first().click();
  await expect(cases(page)).toHaveText(["d-3", "d-9"]);

  const list = `${project.url}/releases/2/cases`;
  await page.goto(`${list}?condition=adaptive&outcome=failed`);
  await expect(cases(page)).toHaveText(["d-9"]);
  await page.goto(`${list}?q=email`);
  await expect(page.getByText("No case matches")).toBeVisible();
  await page.goto(`${list}?q=second+try`);
  await link(page, "d-3").click();
  await expect(page.locator("mark.found")).toHaveText("Second try");
  await page.getByRole("link", { name: "Next case" }).click();
  await expect(page.getByText("d-9 gets a").locator("mark")).toHaveText("Second try");
  await expect(page.getByRole("link", { name: "Next case" })).toHaveCount(0);
});

test("the slider keeps to the chosen class, and the analysis fits a screen or two", async ({ page, project }) => {
  await project.submit("v1", jsonLines([...trials([1, 2, 3]), ...trials([], { class: "sound" })]));
  await project.open(page, "viewer", "/releases/1/attacks");
  await awake(page);
  await page.getByRole("combobox", { name: "Class" }).selectOption("sound");
  await page.getByRole("slider").press("Home");
  await expect(page.getByRole("status")).toContainText("With 1 attempt per case in sound, fixed payloads breach at most 3.0%");
  for (const tab of ["attacks", "utility"]) {
    await page.goto(`${project.url}/releases/1/${tab}`);
    expect(await page.evaluate(() => document.documentElement.scrollHeight)).toBeLessThan(1800);
  }
});
