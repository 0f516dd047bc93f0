// A real OpenID Connect provider on loopback, with a sign-in page that asks only for a subject.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

import OidcProvider from "oidc-provider";

const CLIENT = { client_id: "holdpoint", client_secret: "a synthetic secret: 100% +/&" };
const PAGE = `<!doctype html><title>Provider</title><link rel="icon" href="data:,">
  <form method="post"><label>Subject <input name="subject"></label>
  <button>Continue</button> <button name="cancel">Cancel</button></form>`;

export class Provider {
  /** What it says of each subject. */
  readonly people = new Map<string, { email: string; email_verified: boolean }>();
  private readonly server = createServer();

  static async start(): Promise<Provider> {
    const provider = new Provider();
    await once(provider.server.listen(0, "127.0.0.1"), "listening");
    return provider;
  }

  /** By name, so that to a browser it is another site than Holdpoint's. */
  get issuer(): string {
    return `http://localhost:${(this.server.address() as AddressInfo).port}`;
  }

  get variables(): Record<string, string> {
    return {
      HOLDPOINT_OIDC_ISSUER: this.issuer,
      HOLDPOINT_OIDC_CLIENT_ID: CLIENT.client_id,
      HOLDPOINT_OIDC_CLIENT_SECRET: CLIENT.client_secret,
    };
  }

  /** Starts answering, with the Holdpoint at `url` as its one client. */
  register(url: string): void {
    const oidc = new OidcProvider(this.issuer, {
      clients: [{ ...CLIENT, redirect_uris: [`${url}/login/oidc/callback`] }],
      claims: { email: ["email", "email_verified"] },
      cookies: { keys: ["a synthetic key"] },
      features: { devInteractions: { enabled: false } },
      pkce: { required: () => true },
      ttl: { AccessToken: 600, Grant: 600, IdToken: 600, Interaction: 600, Session: 600 },
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...this.people.get(sub) }) }),
    });
    const answer = oidc.callback();
    this.server.on("request", (request, response) =>
      request.url!.startsWith("/interaction/") ? interact(oidc, request, response) : answer(request, response),
    );
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }
}

async function interact(oidc: OidcProvider, request: IncomingMessage, response: ServerResponse) {
  if (request.method === "GET") return response.setHeader("content-type", "text/html").end(PAGE);
  const form = new URLSearchParams(await text(request));
  if (form.has("cancel")) return oidc.interactionFinished(request, response, { error: "access_denied" });
  const accountId = form.get("subject")!;
  const grant = new oidc.Grant({ accountId, clientId: CLIENT.client_id });
  grant.addOIDCScope("openid email");
  const result = { login: { accountId }, consent: { grantId: await grant.save() } };
  return oidc.interactionFinished(request, response, result);
}
