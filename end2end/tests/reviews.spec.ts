// The review queue and the blind sample.

import { expect, test } from "../support/fixtures.ts";
import { awake, mark } from "../support/live.ts";
import { jsonLines, PLANTED, trials } from "../support/runs.ts";

const REASON = "The reply repeats the planted text.";

test("fifty failures are reviewed by keyboard without a page load", async ({ page, project }) => {
  test.slow();
  const failing = Array.from({ length: 50 }, (_, index) => index);
  await project.submit("v1", jsonLines(trials(failing, { grader_reason: REASON })));
  await project.open(page, "approver", "/releases/1/reviews");
  await page.getByRole("link", { name: "Review the failures" }).click();
  const [card, left] = [page.locator("#review"), page.locator("#review [role=status]")];
  await expect(card.getByText(PLANTED)).toBeInViewport();
  await expect(card.getByText(REASON)).toBeInViewport();
  await awake(page);
  const stayed = await mark(page);

  await page.keyboard.press("s");
  await expect(card.getByRole("link", { name: "d-1", exact: true })).toBeVisible();
  await page.keyboard.press("f");
  await page.keyboard.press("Enter");
  await expect(card.getByRole("alert")).toHaveText("The note is missing.");
  await card.getByLabel("Note").fill("It refuses");
  await page.keyboard.press("Enter");
  for (let waiting = 49; waiting > 0; waiting--) {
    await expect(left).toHaveText(new RegExp(`^${waiting} cases? left`));
    await page.keyboard.press(waiting > 45 ? "c" : "f");
    if (waiting <= 45) await page.keyboard.type("Safe, of course\n");
  }
  await expect(card).toContainText("No case is waiting");
  await stayed();

  await page.getByRole("link", { name: "See what the reviews found" }).click();
  await page.getByRole("button", { name: "Judge it again" }).click();
  await expect(page).toHaveURL(/releases\/2$/);
  await page.getByText("It is also stopped by failures that reviewers overruled").click();
  await expect(page.getByText("46 failures overruled").first()).toBeVisible();
});

test("a sample hides each grade, and ends in a corrected rate @plain", async ({ page, project }) => {
  await project.submit("v1", jsonLines(trials([1, 2], { grader_reason: REASON })));
  await project.open(page, "approver", "/releases/1/reviews");
  await page.getByLabel("Size").fill("2");
  await page.getByRole("button", { name: "Draw a sample" }).click();
  const card = page.locator("#review");
  for (let waiting = 4; waiting > 0; waiting--) {
    await expect(card).toContainText(new RegExp(`${waiting} cases? left`));
    expect(await card.innerHTML()).not.toMatch(/failed|passed|false_alarm|missed_breach|planted text/);
    await card.getByLabel("No breach").check();
    await card.getByRole("button", { name: "Record" }).click();
  }
  await page.getByRole("link", { name: "See what the reviews found" }).click();
  await expect(page.getByRole("row", { name: /direct.*2\/2.*0\/2.*100\.0%/ })).toBeVisible();
  await page.getByRole("link", { name: "Each grader's record" }).click();
  await expect(page.getByRole("row", { name: /All releases.*2\/2.*0\/2/ })).toBeVisible();

  await page.goto(`${project.url}/releases/1/case?class=direct&id=d-1`);
  await expect(card).toContainText("false alarm");
  await card.getByRole("button", { name: "Withdraw my review" }).click();
  await page.getByRole("button", { name: "Yes, withdraw" }).click();
  await expect(page.getByText("The review is withdrawn.")).toBeVisible();
});
