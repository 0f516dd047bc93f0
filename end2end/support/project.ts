// A project of one test's own, and the steps that many tests take in it.

import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { expect, type Page } from "@playwright/test";

import type { Ended, Holdpoint } from "./holdpoint.ts";
import type { File } from "./runs.ts";

/** Each has an account of that name. */
export const ROLES = ["viewer", "submitter", "approver", "owner"];
export const PASSWORD = "a synthetic password";

export async function addAccounts(holdpoint: Holdpoint): Promise<void> {
  for (const name of ROLES) {
    const email = `${name}@example.com`;
    await holdpoint.admin(["user", "add", name, "--email", email, "--password-stdin"], PASSWORD);
  }
  await holdpoint.admin(["user", "add", "admin", "--admin", "--password-stdin"], PASSWORD);
}

/** Fills in the sign-in page that the browser is on. */
export async function fillSignIn(page: Page, name: string, password = PASSWORD): Promise<void> {
  await page.getByLabel("User name").fill(name);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Sign in", exact: true }).click();
}

export class Project {
  readonly name = `agent-${randomUUID().slice(0, 8)}`;
  readonly url: string;
  /** Its CI token. */
  token = "";

  private constructor(readonly holdpoint: Holdpoint) {
    this.url = `${holdpoint.url}/projects/${this.name}`;
  }

  static async add(holdpoint: Holdpoint): Promise<Project> {
    const project = new Project(holdpoint);
    await holdpoint.admin(["project", "add", project.name]);
    for (const role of ROLES) await holdpoint.admin(["member", "add", project.name, role, role]);
    project.token = await holdpoint.admin(["token", "add", project.name, "--branches", "*"]);
    return project;
  }

  /** Opens one of its pages as someone else, by way of the sign-in page. */
  async open(page: Page, name: string, path = ""): Promise<void> {
    await page.context().clearCookies();
    await page.goto(this.url + path);
    await fillSignIn(page, name);
    await expect(page).toHaveURL(this.url + path);
  }

  /** Uploads through the form, as whoever is signed in. */
  async upload(page: Page, build: string, ...files: File[]): Promise<void> {
    await page.goto(`${this.url}/upload`);
    await page.getByLabel(/^Build/).fill(build);
    await page.getByLabel("Result files").setInputFiles(files);
    await page.getByRole("button", { name: "Upload and score" }).click();
  }

  /** `holdpoint submit`, as a CI job would run it. */
  submit(build: string, file: File, ...options: string[]): Promise<Ended> {
    const path = join(this.holdpoint.folder, `${randomUUID()}-${file.name}`);
    writeFileSync(path, file.buffer);
    return this.command("submit", path, "--build", build, "--branch", "main", ...options);
  }

  async savePolicy(text: string): Promise<void> {
    const path = join(this.holdpoint.folder, `${randomUUID()}.toml`);
    writeFileSync(path, text);
    const token = await this.holdpoint.admin(["token", "add", this.name, "--user", "owner", "--branches", "*"]);
    const saved = await this.holdpoint.run(["policy", "push", path, "--project", this.name], { HOLDPOINT_TOKEN: token });
    expect(saved.code).toBe(0);
  }

  /** A request to the API that must succeed. */
  async asAdmin(method: string, path: string, body: object): Promise<void> {
    const token = await this.holdpoint.admin(["token", "add", "--installation", "--user", "admin"]);
    const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
    const reply = await fetch(this.holdpoint.url + path, { method, headers, body: JSON.stringify(body) });
    expect(reply.ok, await reply.text()).toBe(true);
  }

  command(...args: string[]): Promise<Ended> {
    return this.holdpoint.run([...args, "--project", this.name], { HOLDPOINT_TOKEN: this.token });
  }
}
