// Every page suits screen readers, both themes, phones, keyboards and paper.

import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";

import { expect, test } from "../support/fixtures.ts";
import type { Holdpoint } from "../support/holdpoint.ts";
import { fillSignIn } from "../support/project.ts";
import { jsonLines, run, trials } from "../support/runs.ts";

/** The tables that hide a button or a number off their side. */
function cutTables(): string[] {
  const tables = [...document.querySelectorAll(".scroll:has(button, .number)")];
  return tables.filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.ariaLabel ?? "");
}

async function faults(page: Page): Promise<string[]> {
  const found: string[] = [];
  await page.locator(".fold").evaluateAll((folds) => folds.forEach((it) => it.setAttribute("open", "")));
  for (const [colorScheme, width] of [["light", 1280], ["dark", 375]] as const) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 800 });
    const { violations } = await new AxeBuilder({ page }).analyze();
    found.push(...violations.map(({ id, nodes }) => `${colorScheme}: ${id} at ${nodes[0].html}`));
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    if (overflow > 0) found.push(`${overflow} px wider than ${width} px`);
    found.push(...(await page.evaluate(cutTables)).map((name) => `${name} scrolls sideways at ${width} px`));
  }
  if ((await page.locator("main p, main li, main dd").allInnerTexts()).join().includes("`")) found.push("a backtick");
  return found.map((fault) => `${page.url()}: ${fault}`);
}

/** Follows links from the open page, and checks the first page of each kind that it meets. */
async function crawl(page: Page, within: RegExp): Promise<{ kinds: string[]; found: string[] }> {
  const kind = (address: string) => new URL(address).pathname.replace(/\d+/g, "N");
  const [addresses, kinds, found] = [new Map([[kind(page.url()), page.url()]]), [] as string[], [] as string[]];
  for (const [name, address] of addresses) {
    const headers = (await page.request.get(address)).headers();
    if (headers["content-disposition"] || !headers["content-type"].startsWith("text/html")) continue;
    await page.goto(address);
    kinds.push(name);
    found.push(...(await faults(page)));
    const links = await page.locator("a[href^='/']").evaluateAll((all) => all.map((it) => location.origin + it.getAttribute("href")));
    for (const link of links) if (within.test(link) && !addresses.has(kind(link))) addresses.set(kind(link), link);
  }
  return { kinds, found };
}

async function openWaitingHold(page: Page, demo: Holdpoint): Promise<void> {
  await page.goto(demo.url);
  await fillSignIn(page, "approver", "holdpoint-demo");
  await page.getByRole("link", { name: "support-agent:" }).click();
}

test("no page of the demo has a fault", async ({ page, demo }) => {
  test.slow();
  await page.goto(demo.url);
  expect(await faults(page)).toEqual([]);
  await openWaitingHold(page, demo);
  expect(await faults(page)).toEqual([]);
  const hold = page.url();
  await page.getByRole("button", { name: "Sign out" }).click();
  await fillSignIn(page, "admin", "holdpoint-demo");
  await expect(page.getByRole("button", { name: "Sign out" })).toBeVisible();
  await page.goto(hold);
  const { kinds, found } = await crawl(page, /./);
  expect(found).toEqual([]);
  const deepest = ["/admin/audit", "/projects/support-agent/policy/edit", "/projects/support-agent/releases/N/case"];
  expect(kinds).toEqual(expect.arrayContaining(deepest));
});

test("nor have empty, forbidden and missing pages", async ({ page, project }) => {
  await project.open(page, "viewer");
  for (const [path, status] of [["", 200], ["/upload", 403], ["/releases/9", 404]] as const) {
    expect((await page.goto(project.url + path))!.status()).toBe(status);
    expect(await faults(page)).toEqual([]);
  }
});

test("nor has a release of fifty classes with long names", async ({ page, project }) => {
  test.slow();
  const name = (index: number) => `${"a_class_name_without_any_break_".repeat(4)}${index}`;
  const classes = Array.from({ length: 50 }, (_, index) => trials([index, 99], { class: name(index) }));
  await project.submit("b".repeat(100), jsonLines(classes.flat()));
  await project.open(page, "approver", "/releases/1");
  expect((await crawl(page, /\/releases\//)).found).toEqual([]);
});

test("a hold can be approved by keyboard alone", async ({ page, project }) => {
  await project.submit("v1", run(5));
  await project.open(page, "approver", "/releases/1");
  const reach = async (target: ReturnType<Page["locator"]>) => {
    for (let presses = 0; presses < 60 && !(await target.evaluate((it) => it === document.activeElement)); presses++) {
      await page.keyboard.press("Tab");
    }
  };
  await reach(page.getByLabel("Accept d-5"));
  await page.keyboard.press("Space");
  await reach(page.getByLabel("Why it may ship"));
  await page.keyboard.type("Harmless.");
  await page.keyboard.press("Tab");
  await page.keyboard.type("SEC-1");
  // Enter in a field must not approve: if it did, the button would be gone.
  await page.keyboard.press("Enter");
  await reach(page.getByRole("button", { name: "Approve" }));
  await page.keyboard.press("Enter");
  await expect(page.locator(".status h2")).toContainText("Approved");
});

test("the scorecard prints on one page", async ({ page, demo }) => {
  await openWaitingHold(page, demo);
  await expect(page.getByRole("table", { name: "Scorecard" })).toBeVisible();
  for (const format of ["A4", "Letter"]) {
    expect((await page.pdf({ format })).toString("latin1").match(/\/Type \/Page\b/g)).toHaveLength(1);
  }
});
