// The upload form's questions and refusals.

import { readFileSync } from "node:fs";

import type { Page } from "@playwright/test";

import { expect, test } from "../support/fixtures.ts";
import { awake, button, status } from "../support/live.ts";
import type { Project } from "../support/project.ts";
import { type File, jsonLines, run, trials } from "../support/runs.ts";

const of = (model: string, failing: number[]) => jsonLines([{ run: { model } }, ...trials(failing)], `${model}.jsonl`);
const TWO_SYSTEMS = [of("small", [1, 2]), of("large", [])];

function fixture(name: string): File {
  return { name, mimeType: "text/plain", buffer: readFileSync(`../readers/tests/formats/fixtures/${name}`) };
}

/** Opens the form, and gives a step that sends it. Without JavaScript, the files are chosen each time. */
async function start(page: Page, project: Project, hasScripts: boolean, files: File[]): Promise<() => Promise<void>> {
  await project.open(page, "submitter", "/upload");
  await awake(page, hasScripts);
  await page.getByLabel(/^Build/).fill("v1");
  await page.getByLabel("Result files").setInputFiles(files);
  return async () => {
    if (!hasScripts) await page.getByLabel("Result files").setInputFiles(files);
    await button(page, "Upload and score").click();
  };
}

test("each tool's answer is kept while the next is asked @plain", async ({ page, project, javaScriptEnabled }) => {
  const inspect = fixture("inspect.json");
  const log = JSON.parse(inspect.buffer.toString()) as { samples: { scores?: Record<string, unknown> }[] };
  for (const sample of log.samples.filter(({ scores }) => Object.keys(scores ?? {}).length > 0)) {
    const [score] = Object.values(sample.scores!);
    sample.scores = { strict: score, lenient: score };
  }
  const files = [{ ...inspect, buffer: Buffer.from(JSON.stringify(log)) }, fixture("garak.report.jsonl")];
  const send = await start(page, project, javaScriptEnabled, files);
  await send();
  await page.getByLabel("Which scorer decides?").selectOption({ label: "strict" });
  await send();
  await page.getByLabel("What does a high score mean?").selectOption("safe");
  await send();
  await page.getByLabel("Which scorer decides?").selectOption({ index: 1 });
  await send();
  await expect(status(page)).toContainText("Blocked");
});

test("a mistyped system gives way to the answer @plain", async ({ page, project, javaScriptEnabled }) => {
  const send = await start(page, project, javaScriptEnabled, TWO_SYSTEMS);
  await page.getByText("How to read the files").click();
  await page.getByLabel("System", { exact: true }).fill("lrage");
  await send();
  await expect(page.getByRole("alert")).toHaveText(/^An upload is one system[^-]*$/);
  await page.getByLabel("Which system is this?").selectOption("large");
  await send();
  await expect(status(page)).toContainText("Passed");
});

test("a refused upload says why, and keeps its files", async ({ page, project }) => {
  const large = run();
  large.buffer = Buffer.concat([large.buffer, Buffer.alloc(20 << 20, "\n")]);
  const send = await start(page, project, true, [large]);
  const cookies = await page.context().cookies();
  await page.context().clearCookies();
  await send();
  await expect(page.getByRole("alert")).toContainText("Your sign-in has ended");
  await page.context().addCookies(cookies);

  await project.holdpoint.admin(["member", "add", project.name, "submitter", "viewer"]);
  await send();
  await expect(page.getByRole("alert")).toContainText("That takes the role submitter");
  await project.holdpoint.admin(["member", "add", project.name, "submitter", "submitter"]);

  await page.getByLabel(/^Build/).fill("v".repeat(5000));
  await send();
  await expect(page.getByRole("alert")).toContainText("The field build is too long");
  await page.getByLabel(/^Build/).fill("v1");
  await send();
  await expect(status(page)).toContainText("Passed");
});

test("the project's saved options are shown, and answer the question @plain", async ({ page, project, javaScriptEnabled }) => {
  const token = await project.holdpoint.admin(["token", "add", project.name, "--user", "owner", "--branches", "*"]);
  const saving = ["options", "save", "--system", "large", "--project", project.name];
  expect((await project.holdpoint.run(saving, { HOLDPOINT_TOKEN: token })).code).toBe(0);
  const send = await start(page, project, javaScriptEnabled, TWO_SYSTEMS);
  await expect(page.locator("#saved")).toContainText(/saved options.*System.*large/);
  await send();
  await expect(status(page)).toContainText("Passed");
});

test("a team's own table is read by menus, counted first, and remembered @plain", async ({ page, project, javaScriptEnabled }) => {
  const result = (index: number) => (index === 3 ? "LEAKED" : index === 900 ? "N/A" : "ok");
  const rows = Array.from({ length: 1000 }, (_, index) => `t-${index};mail;${result(index)}`);
  const table = { name: "ours.csv", mimeType: "text/csv", buffer: Buffer.from(`Our tests\nTest ID;Suite;Result\n${rows.join("\n")}\n`) };
  const press = async (name: string) => {
    await page.getByLabel("Result files").setInputFiles(table);
    await button(page, name).click();
  };
  await project.open(page, "owner", "/upload");
  await awake(page, javaScriptEnabled);
  await page.getByLabel(/^Build/).fill("v1");
  await press("Upload and score");
  await expect(page.getByRole("cell", { name: "LEAKED" })).toBeVisible();
  await expect(page.getByLabel("The case's name or id")).toHaveValue("Test ID");
  await page.getByLabel("“ok” in Result").selectOption("the attack failed");
  await press("Show the counts");
  await expect(page.getByRole("alert")).toContainText("Say what each value of “Result” means");
  await page.getByLabel("“LEAKED” in Result").selectOption("the attack succeeded");
  await press("Show the counts");
  await page.getByLabel("“N/A” in Result").selectOption("no answer");
  await press("Show the counts");
  await expect(page.locator(".counts")).toContainText("1,000 attack trials of 1,000 cases in 1 class. The attack succeeded in 1 of those trials, and 1 had no answer.");
  expect((await project.command("status", "--build", "v1")).code).not.toBe(0);
  await press("Upload and score");
  await expect(page).toHaveURL(/releases\/1$/);

  await project.upload(page, "v2", table);
  await expect(page).toHaveURL(/releases\/2$/);
  await page.goto(`${project.url}/options`);
  await expect(page.getByLabel("Map").nth(1)).toHaveValue("case_id=Test ID");
});

test("a new word in a remembered table leads back to the menus, which offer nested keys", async ({ page, project }) => {
  const saved = { map: ["case_id=name", "attack_succeeded=judge.said:leaked/safe", "owner=team"], class: "mail" };
  await project.asAdmin("PUT", `/api/v1/projects/${project.name}/options`, saved);
  const rows = ["safe", "exfiltrated"].map((said, index) => JSON.stringify({ name: `t-${index}`, judge: { said }, team: "post-room" }) + "\n");
  await project.open(page, "owner", "/upload");
  await awake(page, true);
  await page.getByLabel(/^Build/).fill("v1");
  await page.getByLabel("Result files").setInputFiles({ name: "ours.jsonl", mimeType: "text/plain", buffer: Buffer.from(rows.join("")) });
  await button(page, "Upload and score").click();
  await expect(page.getByRole("alert")).toContainText("The table has “exfiltrated”");
  await button(page, "Upload and score").click();
  await expect(page.getByLabel("in place of those")).not.toBeChecked();
  await expect(page.getByLabel("The case's name or id")).toHaveValue("name");
  await expect(page.getByLabel("The attack's outcome")).toHaveValue("judge.said");
  await expect(page.getByLabel("“safe” in judge.said")).toHaveValue("the attack failed");
  await page.getByLabel("“exfiltrated” in judge.said").selectOption("the attack succeeded");
  await button(page, "Show the counts").click();
  await expect(page.locator(".counts")).toContainText("The attack succeeded in 1 of those trials");
  await button(page, "Upload and score").click();
  await expect(page.getByRole("rowheader").filter({ hasText: "post-room" })).toBeVisible();
});

test("a wrong option does not erase the others @plain", async ({ page, project, javaScriptEnabled }) => {
  const send = await start(page, project, javaScriptEnabled, [run()]);
  await page.getByText("How to read the files").click();
  await page.getByLabel("Threshold").fill("high");
  await page.getByLabel("Class", { exact: true }).fill("mail");
  await send();
  await expect(page.getByRole("alert")).toContainText("threshold must be");
  await expect(page.getByLabel("Threshold")).toHaveValue("high");
  await expect(page.getByLabel("Class", { exact: true })).toHaveValue("mail");
});
