import { generateKeyPairSync } from "node:crypto";
import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import Provider from "oidc-provider";

export const CLIENT_ID = "tenantry-console";
const [API, API_SCOPE] = ["urn:tenantry", "tenantry/api"];
const LOGIN_FORM = "<!doctype html><form><label>Role <input name=role></label><button>Continue</button></form>";
const LOGOUT_BUTTON = "<button form=op.logoutForm name=logout value=yes>End the session</button>";

/** A real OpenID provider on loopback, which demands PKCE. Its login page asks only for the role to play. */
export class Issuer {
  /** Set it before signing in. */
  accessTokenSeconds = 3600;
  /** The type of each grant that it redeemed, "revoked" for each that it revoked, and "ended" for a logout. */
  readonly events: string[] = [];
  url = "";
  private provider?: Provider;
  private readonly key = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" });
  private readonly server = createServer((request, response) => void this.answer(request, response));

  async start() {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
    // Tenantry reads the issuer's metadata before it has a port of its own to register.
    this.register("http://127.0.0.1");
  }

  stop() {
    this.server.close();
    this.server.closeAllConnections();
  }

  register(origin: string) {
    this.provider = new Provider(this.url, {
      clients: [
        {
          client_id: CLIENT_ID,
          token_endpoint_auth_method: "none",
          grant_types: ["authorization_code", "refresh_token"],
          redirect_uris: [`${origin}/console/callback`],
        },
      ],
      jwks: { keys: [this.key] },
      cookies: { keys: ["only for tests"] },
      pkce: { required: () => true },
      claims: { email: ["email"] },
      clientBasedCORS: (_, asking) => asking === origin,
      findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
      issueRefreshToken: () => true,
      extraTokenClaims: (_, token) => {
        const role = "accountId" in token ? token.accountId : "";
        return { email: `${role}@example.com`, groups: [`tenantry-${role}`] };
      },
      ttl: {
        AccessToken: () => this.accessTokenSeconds,
        ...{ Grant: 3600, IdToken: 3600, Interaction: 3600, RefreshToken: 3600, Session: 3600 },
      },
      features: {
        devInteractions: { enabled: false },
        revocation: { enabled: true },
        rpInitiatedLogout: {
          logoutSource: (context, form) => void (context.body = `<!doctype html>${form}${LOGOUT_BUTTON}`),
          postLogoutSuccessSource: (context) => void (context.body = "<!doctype html><p>The session has ended"),
        },
        resourceIndicators: {
          defaultResource: () => API,
          useGrantedResource: () => true,
          getResourceServerInfo: () => ({ scope: API_SCOPE, audience: CLIENT_ID, accessTokenFormat: "jwt" }),
        },
      },
    });
    this.provider.on("grant.success", ({ oidc }) => this.events.push(String(oidc.params?.grant_type)));
    this.provider.on("grant.revoked", () => this.events.push("revoked"));
    this.provider.on("end_session.success", () => this.events.push("ended"));
  }

  private async answer(request: IncomingMessage, response: ServerResponse) {
    const provider = this.provider!;
    const { pathname, searchParams } = new URL(request.url ?? "", this.url);
    if (!pathname.startsWith("/interaction/")) return provider.callback()(request, response);
    const accountId = searchParams.get("role");
    if (!accountId) return void response.setHeader("content-type", "text/html").end(LOGIN_FORM);
    const grant = new provider.Grant({ accountId, clientId: CLIENT_ID });
    grant.addOIDCScope("openid email");
    grant.addResourceScope(API, API_SCOPE);
    await provider.interactionFinished(request, response, {
      login: { accountId },
      consent: { grantId: await grant.save() },
    });
  }
}
