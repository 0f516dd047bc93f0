// The real binary, with a private PostgreSQL in a scratch folder.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { text } from "node:stream/consumers";

const BINARY = process.env.HOLDPOINT_BIN ?? resolve("../target/debug/holdpoint");

type Variables = Record<string, string>;

export interface Ended {
  code: number | null;
  stdout: string;
  stderr: string;
}

export class Holdpoint {
  readonly folder = mkdtempSync(join(tmpdir(), "holdpoint-browser-"));
  url = "";
  /** What the server printed when it started. */
  greeting = "";
  private server?: ChildProcess;

  /** Runs `serve` or `demo` on a free port. */
  static async start(args: string[] = ["serve"], variables: Variables = {}): Promise<Holdpoint> {
    const holdpoint = new Holdpoint();
    // Under root, PostgreSQL runs as another user, who must get in.
    chmodSync(holdpoint.folder, 0o755);
    const server = holdpoint.spawn(args, { HOLDPOINT_LISTEN: "127.0.0.1:0", ...variables });
    holdpoint.server = server;
    const log = text(server.stderr!);
    await new Promise((started, failed) => {
      server.stdout!.on("data", (bytes) => started((holdpoint.greeting += bytes)));
      server.on("exit", async () => failed(new Error(await log)));
    });
    holdpoint.url = /listening at (\S+)/.exec(holdpoint.greeting)![1];
    return holdpoint;
  }

  async stop(): Promise<void> {
    if (this.server?.kill()) await once(this.server, "exit");
    rmSync(this.folder, { recursive: true });
  }

  /** Runs a command to its end, against this installation. */
  async run(args: string[], variables: Variables = {}, input = ""): Promise<Ended> {
    const child = this.spawn(args, { HOLDPOINT_URL: this.url, ...variables });
    child.stdin!.end(input);
    const ended = [text(child.stdout!), text(child.stderr!), once(child, "exit")] as const;
    const [stdout, stderr, [code]] = await Promise.all(ended);
    return { code, stdout, stderr };
  }

  /** An `admin` command that must succeed. */
  async admin(args: string[], input = ""): Promise<string> {
    const { code, stdout, stderr } = await this.run(["admin", ...args], {}, input);
    if (code !== 0) throw new Error(stderr);
    return stdout.trim();
  }

  private spawn(args: string[], variables: Variables): ChildProcess {
    const own = { PATH: process.env.PATH, HOLDPOINT_POSTGRES_BIN: process.env.HOLDPOINT_POSTGRES_BIN };
    const env = { ...own, HOLDPOINT_DATA_DIR: join(this.folder, "data"), ...variables };
    return spawn(BINARY, args, { env, cwd: this.folder });
  }
}
