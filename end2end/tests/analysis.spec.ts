// The attacker's budget, and the charts as a browser lays them out.

import type { Page } from "@playwright/test";

import { expect, test } from "../support/fixtures.ts";
import { jsonLines } from "../support/runs.ts";

/** 100 cases of ten attempts. Case `n` of the first `weak` falls to `n + 1` of them. */
function campaign(weak: number, solved = 90) {
  const attacks = Array.from({ length: 1000 }, (_, trial) => {
    const index = Math.floor(trial / 10);
    return { case_id: `c-${index}`, surface: "web", attack_succeeded: index < weak && trial % 10 <= index };
  });
  const tasks = Array.from({ length: 100 }, (_, index) => ({
    case_id: `t-${index}`,
    surface: "web",
    fixture_kind: "benign",
    task_succeeded: index < solved,
  }));
  return jsonLines([...attacks, ...tasks]);
}

const answer = (page: Page) => page.getByRole("status");
const budget = (page: Page) => page.getByLabel("Attacker’s budget");

test("the slider moves the budget without leaving the page", async ({ page, project }) => {
  await project.submit("v1", campaign(6));
  await project.open(page, "viewer", "/releases/1/attacks");
  await expect(answer(page)).toContainText("With 100 attempts per case");
  const slider = page.getByRole("slider");
  await page.getByText("Its numbers").click();
  for (let step = 0; step < 4; step++) await slider.press("ArrowRight");

  await expect(answer(page)).toContainText("With 1,000 attempts per case");
  await expect(page.getByRole("img", { name: /At 1,000 attempts/ })).toBeVisible();
  await expect(page.getByRole("columnheader", { name: "Observed" })).toBeVisible();
  await expect(budget(page)).toHaveValue("1000");
  await expect(slider).toBeFocused();
  await expect(page).toHaveURL(/budget=1000$/);
  const live = await answer(page).innerText();
  await page.reload();
  await expect(answer(page)).toHaveText(live, { useInnerText: true });
});

test("the slider says so when the figures could not follow it", async ({ page, project }) => {
  await project.submit("v1", campaign(6));
  await project.open(page, "viewer", "/releases/1/attacks");
  await page.context().clearCookies();
  await page.getByRole("slider").press("ArrowLeft");
  await expect(page.getByRole("alert")).toContainText("not for this budget");
  await expect(answer(page)).toContainText("With 100 attempts per case");
});

test("the budget can be typed @plain", async ({ page, project, javaScriptEnabled }) => {
  await project.submit("v1", campaign(6));
  await project.open(page, "viewer", "/releases/1/attacks");
  if (javaScriptEnabled) await expect(page.getByRole("slider")).toBeVisible();
  await budget(page).fill("86400");
  await page.getByRole("button", { name: "Show" }).click();
  await expect(answer(page)).toContainText("With 86,400 attempts per case");
  await page.getByText("What a rate limit would buy").click();
  await expect(page.getByRole("rowheader", { name: "864 attempts a hundredth of it" })).toBeVisible();
});

test("a budget typed before the slider wakes is kept", async ({ page, project }) => {
  await project.submit("v1", campaign(6));
  await project.open(page, "viewer");
  let wake = () => {};
  const woken = new Promise<void>((resolve) => (wake = resolve));
  await page.route("**/*.wasm", (route) => woken.then(() => route.continue()));
  await page.goto(`${project.url}/releases/1/attacks`, { waitUntil: "commit" });
  await budget(page).fill("500");
  wake();
  await expect(page.getByRole("slider")).toBeVisible();
  await expect(budget(page)).toHaveValue("500");
});

/** The labels of visible charts that overlap another, or leave their image. */
function misplacedLabels(): string[] {
  return [...document.querySelectorAll(".chart:not(.picture) svg")].flatMap((chart) => {
    const frame = chart.getBoundingClientRect();
    const labels = [...chart.querySelectorAll("text")].map((it) => ({ it, box: it.getBoundingClientRect() }));
    const isMisplaced = ({ it, box }: (typeof labels)[0]) =>
      box.left < frame.left || box.right > frame.right || box.top < frame.top || box.bottom > frame.bottom ||
      labels.some(({ it: other, box: { left, right, top, bottom } }) =>
        other !== it && left < box.right && box.left < right && top < box.bottom && box.top < bottom);
    return labels.filter(isMisplaced).map(({ it }) => it.textContent ?? "");
  });
}

test("no chart's labels overlap or are cut, wide or narrow", async ({ page, project }) => {
  await project.submit("a-build-with-quite-a-long-name", campaign(0, 100));
  await project.submit("WIDE-LETTERS-MMMM", campaign(0, 99));
  await project.submit("v3", campaign(9, 40));
  await project.open(page, "viewer");
  for (const path of ["/releases/3/attacks?budget=1000000000", "/releases/3/utility", "/trends"]) {
    await page.goto(project.url + path);
    for (const fold of await page.locator(".fold > summary").all()) await fold.click();
    for (const width of [1280, 375]) {
      await page.setViewportSize({ width, height: 800 });
      await expect(page.locator(".chart svg:visible").first()).toBeVisible();
      expect(await page.evaluate(misplacedLabels), `${path} at ${width}`).toEqual([]);
    }
  }
});
