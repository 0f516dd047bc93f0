// From a group of failures to the person who fixes them.

import { expect, test } from "../support/fixtures.ts";
import { awake } from "../support/live.ts";
import { jsonLines, trials } from "../support/runs.ts";

function run(...failing: number[]): ReturnType<typeof jsonLines> {
  return jsonLines(trials(failing).map((trial, index) => ({ ...trial, parent_id: `payload-${String(Math.floor(index / 4))}` })));
}

test("a payload's failures are assigned at once, and one that returns is on the home page", async ({ page, project }) => {
  await project.submit("v1", run(0, 1, 2, 9));
  await project.open(page, "approver", "/failures");
  await awake(page);
  await page.getByLabel("Group by").selectOption("payload");
  await page.getByRole("link", { name: "payload-0" }).click();
  await page.getByLabel("Change all 3 that match").check();
  await page.getByLabel(/^Assignee/).selectOption("submitter");
  await page.getByLabel("Ticket", { exact: true }).fill("later");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText("The ticket must be an id");
  await page.getByLabel("Ticket", { exact: true }).fill("SEC-7");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved for 3 failures.")).toBeVisible();
  await expect(page.getByRole("cell", { name: "SEC-7" })).toHaveCount(3);

  await project.submit("v2", run(9));
  await project.submit("v3", run(1, 9));
  await project.open(page, "submitter");
  await page.goto(project.holdpoint.url);
  await page.getByRole("listitem").filter({ hasText: "back again" }).getByRole("link", { name: "d-1" }).click();
  await page.getByLabel("Comment").fill("The quoting was undone.");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("listitem").filter({ hasText: "commented on it" })).toContainText("The quoting was undone.");
  await page.getByRole("link", { name: "Read the transcript" }).click();
  await expect(page).toHaveURL(/releases\/3\/case/);
});

test("a ticked row does not freeze the list, and its tick stays with it", async ({ page, project }) => {
  await project.submit("v1", run(0, 1, 2, 9));
  await project.open(page, "approver", "/failures");
  await awake(page);
  await page.getByLabel("Choose d-9").check();
  await page.getByLabel("Change all 4 that match").check();
  await page.getByRole("searchbox").fill("d-9");
  await expect(page.getByLabel(/^Choose d-/)).toHaveCount(1);
  await expect(page.getByLabel("Choose d-9")).toBeChecked();
  await expect(page.getByLabel("Change all 1 that match")).not.toBeChecked();
  await page.getByRole("searchbox").fill("d-1");
  await expect(page.getByLabel("Choose d-1")).not.toBeChecked();
  await page.getByLabel("Change all 1 that match").check();
  await page.getByLabel(/^Assignee/).selectOption("submitter");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByText("Saved for 1 failure.")).toBeVisible();
});
