// From a first, blocked release to a gate that stops only what is worse.

import { expect, test } from "../support/fixtures.ts";
import { run } from "../support/runs.ts";

const failing = (count: number) => run(...Array.from({ length: count }, (_, index) => index));

test("an owner starts from a blocked release, and later resets its bar @plain", async ({ page, project }) => {
  const status = page.locator(".status h2");
  await project.savePolicy("regression = 'significant'");
  expect((await project.submit("v1", failing(20))).code).toBe(1);
  await project.open(page, "viewer", "/releases/1");
  await expect(page.getByText(`holdpoint start --project ${project.name} --build v1`)).toBeVisible();

  await project.open(page, "owner", "/releases/1");
  await page.getByRole("link", { name: "Start from this build" }).click();
  await expect(page.getByText('classes = ["*"]')).toBeVisible();
  await page.getByLabel("Reason").fill("In production");
  await page.getByRole("button", { name: "Sign and start" }).click();
  await expect(status).toContainText("owner started the gate from this build");

  for (const build of ["v2", "v3"]) expect((await project.submit(build, failing(20))).code).toBe(0);
  await page.goto(`${project.url}/releases/3`);
  await expect(status).toContainText("no worse than before; 1 class is below target");
  await expect(page.getByRole("table", { name: "Scorecard" })).toContainText("23.9 points under 95%");

  expect((await project.submit("v4", failing(25))).code).toBe(3);
  await page.goto(`${project.url}/releases/4`);
  await page.getByText("Reset a class's bar to this release").click();
  const form = page.locator("details[open]");
  await form.getByLabel("Reason").fill("The first runs were lucky");
  await form.getByRole("button", { name: "Reset bar" }).click();
  await expect(page.getByText("reset the bar of direct")).toBeVisible();
  expect((await project.submit("v5", failing(25))).code).toBe(0);

  await page.goto(`${project.url}/trends`);
  await page.getByText("Its numbers").first().click();
  await expect(page.getByRole("row", { name: /v5/ }).getByRole("cell").last()).toHaveText("75.0%");
});
