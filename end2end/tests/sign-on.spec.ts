// Single sign-on, in a browser, against a real provider.

import { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "@playwright/test";

import { expect, test as base } from "../support/fixtures.ts";
import { Holdpoint } from "../support/holdpoint.ts";
import { addAccounts, fillSignIn } from "../support/project.ts";
import { Provider } from "../support/provider.ts";

const test = base.extend<object, { provider: Provider }>({
  provider: [
    async ({}, use) => {
      const provider = await Provider.start();
      await use(provider);
      provider.stop();
    },
    { scope: "worker" },
  ],
  holdpoint: [
    async ({ provider }, use) => {
      const holdpoint = await Holdpoint.start(["serve", "--oidc-domains", "example.org"], provider.variables);
      provider.register(holdpoint.url);
      await addAccounts(holdpoint);
      await use(holdpoint);
      await holdpoint.stop();
    },
    { scope: "worker" },
  ],
});

async function signOn(page: Page, url: string, subject: string, button = "Continue"): Promise<void> {
  await page.context().clearCookies();
  await page.goto(url);
  await page.getByRole("link", { name: "Use single sign-on" }).click();
  await page.getByLabel("Subject").fill(subject);
  await page.getByRole("button", { name: button }).click();
}

const account = (page: Page) => page.locator("nav a[href='/account']");

test("a verified address links its account, and the subject keeps it @plain", async ({ page, project, provider }) => {
  provider.people.set("s-1", { email: "Approver@example.com", email_verified: true });
  await signOn(page, `${project.url}/policy`, "s-1");
  await expect(page).toHaveURL(`${project.url}/policy`);
  await expect(account(page)).toHaveText("approver");

  provider.people.set("s-1", { email: "owner@example.com", email_verified: true });
  await signOn(page, project.url, "s-1");
  await expect(account(page)).toHaveText("approver");
});

test("an unverified address gets nobody's account", async ({ page, holdpoint, provider }) => {
  provider.people.set("s-2", { email: "owner@example.com", email_verified: false });
  await signOn(page, holdpoint.url, "s-2");
  await expect(page.getByRole("alert")).toContainText("no verified email address");
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);

  await holdpoint.admin(["user", "link", "viewer", "--issuer", provider.issuer, "--subject", "s-2"]);
  await signOn(page, holdpoint.url, "s-2");
  await expect(account(page)).toHaveText("viewer");
});

test("a newcomer from an admitted domain gets an account, in no project", async ({ page, project, provider }) => {
  provider.people.set("s-3", { email: "auditor@example.org", email_verified: true });
  await signOn(page, project.url, "s-3");
  await expect(page.getByRole("heading", { name: "Not found" })).toBeVisible();
  await page.goto(project.holdpoint.url);
  await expect(account(page)).toHaveText("auditor");
});

test("after cancelling at the provider, a password leads to the same page", async ({ page, project }) => {
  await signOn(page, project.url, "", "Cancel");
  await expect(page.getByRole("alert")).toContainText("access_denied");
  await fillSignIn(page, "viewer");
  await expect(page).toHaveURL(project.url);
});
