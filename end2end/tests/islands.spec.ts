// The live parts of pages.

import { expect, test } from "../support/fixtures.ts";
import { jsonLines, run, trials } from "../support/runs.ts";

test("a hold's countdown runs", async ({ page, project }) => {
  await project.submit("v1", run(5));
  await page.clock.install();
  await project.open(page, "approver", "/releases/1");
  await expect(page.getByRole("timer")).toHaveText("71 hours");
  await expect(async () => {
    await page.clock.fastForward("01:00:00");
    await expect(page.getByRole("timer")).not.toHaveText("71 hours", { timeout: 500 });
  }).toPass();
});

test("an ambiguous upload offers the choices, and keeps its files", async ({ page, project }) => {
  const of = (model: string, failing: number[]) => jsonLines([{ run: { model } }, ...trials(failing)], `${model}.jsonl`);
  await project.open(page, "submitter", "/upload");
  await expect(page.locator(".upload-progress")).toHaveAttribute("data-live");
  await page.getByLabel("Build").fill("v1");
  await page.getByLabel("Result files").setInputFiles([of("small", [1, 2]), of("large", [])]);
  await page.getByRole("button", { name: "Upload and score" }).click();
  await expect(page.getByRole("alert")).toHaveText(/^A release is one system[^-]*$/);
  await page.getByLabel("Which system is this release?").selectOption("large");
  await page.getByRole("button", { name: "Upload and score" }).click();
  await expect(page.locator(".status h2")).toContainText("Passed");
});

test("j and k move through cases", async ({ page, project }) => {
  await project.submit("v1", run(3, 7));
  await project.open(page, "viewer", "/releases/1/cases?outcome=failed");
  await expect(page.getByText("next case")).toBeVisible();
  for (const key of ["j", "j", "k"]) await page.keyboard.press(key);
  await expect(page.getByRole("link", { name: "d-3" })).toBeFocused();
});
