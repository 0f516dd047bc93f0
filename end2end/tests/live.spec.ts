// Pages that follow choices and other people without a reload.

import { expect, test } from "../support/fixtures.ts";
import { awake, button, mark, meanwhile, reject, savePolicy, status } from "../support/live.ts";
import { run } from "../support/runs.ts";

test("a menu, a box and a search act at once, and the address reopens them @firefox", async ({ page, project }) => {
  await project.submit("v1", run(3, 17));
  await project.open(page, "viewer", "/releases/1/cases");
  const [stayed, cases] = [await mark(page), page.locator("a[data-case]")];
  await page.getByLabel("Outcome").selectOption("failed");
  await expect(cases).toHaveText(["d-17", "d-3"]);
  await expect(page).toHaveURL(/cases\?outcome=failed$/);
  await page.getByRole("searchbox").pressSequentially("d-17");
  await expect(cases).toHaveText(["d-17"]);
  await expect(page.getByRole("searchbox")).toBeFocused();
  await page.getByLabel("Flaky").check();
  await expect(page.getByText("No case matches")).toBeVisible();
  await page.getByLabel("Flaky").uncheck();
  await expect(cases).toHaveText(["d-17"]);
  await stayed();
  await page.reload();
  await expect(cases).toHaveText(["d-17"]);
  await expect(page.getByRole("searchbox")).toHaveValue("d-17");
});

test("filters also act by their button @plain", async ({ page, project }) => {
  await project.submit("v1", run());
  await project.submit("v2", run(1, 2, 3, 4, 5, 6, 7, 8));
  await project.open(page, "viewer", "/releases");
  await page.getByLabel("Status").selectOption("blocked");
  await button(page, "Filter").click();
  await expect(page.getByRole("table").getByRole("link")).toHaveText(["v2"]);
});

test("the home page and the list follow a new hold and its decision", async ({ page, project }) => {
  await project.open(page, "approver", "/releases");
  const home = await page.context().newPage();
  await home.goto(project.holdpoint.url);
  const checks = [await mark(page), await mark(home)];
  const waiting = home.getByRole("link", { name: `${project.name}: v1`, includeHidden: true });
  await project.submit("v1", run(5));
  await expect(page.getByRole("row").nth(1)).toContainText("held");
  await expect(waiting).toHaveCount(1);
  await meanwhile(page, project, "owner", "/releases/1", reject);
  await expect(page.getByRole("row").nth(1)).toContainText("rejected");
  await expect(waiting).toHaveCount(0);
  for (const stayed of checks) await stayed();
});

test("a release follows its expiry", async ({ page, project }) => {
  await project.open(page, "owner", "/policy/edit");
  await savePolicy(page, '[hold]\nexpires_after = "10s"\n');
  await project.submit("v1", run(5));
  await page.goto(`${project.url}/releases/1`);
  const stayed = await mark(page);
  await expect(status(page)).toContainText("Expired");
  await expect(button(page, "Approve")).toHaveCount(0);
  await stayed();
});

test("a release follows someone else's decision, and keeps a note that was begun", async ({ page, project }) => {
  await project.submit("v1", run(5));
  await project.open(page, "approver", "/releases/1");
  await awake(page);
  await page.getByLabel("Why it may ship").fill("Half a thought");
  await meanwhile(page, project, "owner", "/releases/1", reject);
  await expect(status(page)).toContainText("Rejected");
  await expect(page.getByLabel("Why it may ship")).toHaveValue("Half a thought");
  await expect(page.getByLabel("Why it may ship")).toBeFocused();
});

test("a chart's points show their figures on hover and on focus", async ({ page, project }) => {
  await project.submit("v1", run(5));
  await project.submit("v2", run());
  await project.open(page, "viewer", "/trends");
  await awake(page);
  const points = page.locator(".chart .point:visible");
  await points.last().hover();
  await expect(page.getByRole("tooltip")).toContainText(/v2.*100/);
  await points.first().focus();
  await expect(page.getByRole("tooltip")).toContainText(/v1.*99/);
  await page.keyboard.press("ArrowRight");
  await expect(page.getByRole("tooltip")).toContainText("v2");

  await page.goto(`${project.url}/releases/1/attacks`);
  await awake(page);
  await points.first().focus();
  await expect(page.getByRole("tooltip")).toHaveText("control: 1.0% of cases breached within 1 attempt");
});

test("a page says when it has stopped following, and when it is loading", async ({ page, project }) => {
  await project.submit("v1", run());
  await project.open(page, "viewer", "/releases/1/cases");
  await awake(page);
  let answer = () => {};
  const answered = new Promise<void>((resolve) => (answer = resolve));
  await page.route("**/cases?*", (route) => answered.then(() => route.continue()));
  await page.getByLabel("Outcome").selectOption("failed");
  await expect(page.locator("body")).toHaveAttribute("data-loading");
  answer();
  await expect(page.locator("body")).not.toHaveAttribute("data-loading");

  const [stale, cookies] = [page.locator("#stale"), await page.context().cookies()];
  await page.context().clearCookies();
  await expect(stale).toContainText("stopped updating");
  await expect(stale).toContainText("Your sign-in has ended");
  await page.context().addCookies(cookies);
  await expect(stale).toBeEmpty();
});
