// All agents on one page, and the way from one to another.

import { text } from "node:stream/consumers";

import { expect, test } from "../support/fixtures.ts";
import { fillSignIn } from "../support/project.ts";

test("the worst agent comes first, is not green, and is in the report @plain", async ({ page, demo }) => {
  await page.goto(demo.url);
  await fillSignIn(page, "viewer", "holdpoint-demo");
  const worst = page.getByRole("group", { name: "Agents" }).getByRole("row").nth(1);
  await expect(worst).toContainText("browser-agent");
  await expect(worst.locator(".badge")).toHaveClass(/below/);

  await page.getByText("Report", { exact: true }).click();
  await page.getByLabel("From", { exact: true }).fill("2020-01-01");
  const download = page.waitForEvent("download");
  await page.getByRole("button", { name: "Download the report" }).click();
  const report = await text(await (await download).createReadStream());
  for (const part of ["for viewer", "approver approved it (SEC-101)", "owner revoked it", "Still excused"]) expect(report).toContain(part);

  await page.getByRole("link", { name: "browser-agent" }).click();
  await page.getByRole("navigation", { name: "Project" }).getByRole("link", { name: "Failures" }).click();
  await page.locator(".picker summary").click();
  await page.getByRole("link", { name: "billing-agent" }).click();
  await expect(page).toHaveURL(/billing-agent\/failures$/);
});
