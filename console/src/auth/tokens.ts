// The code flow with PKCE. Tokens live in this tab's sessionStorage, and are renewed by refresh token alone.
import { ErrorResponse, UserManager, WebStorageStateStore, type User } from "oidc-client-ts";
import type { SignIn } from "../api/types";

const HOME = "/console/";
const CALLBACK = "/console/callback";
const RENEW_WITHIN_SECONDS = 30;
/** For an issuer whose own session was not ended. In localStorage, since its cookie works from any tab. */
const SIGNED_OUT = "tenantry.signed-out";

let manager: UserManager | undefined;
let renewal: Promise<User | null> | undefined;

export function connectIssuer({ issuer, client_id, scopes }: SignIn, onTokensDropped: () => void) {
  const store = new WebStorageStateStore({ store: sessionStorage });
  manager = new UserManager({
    authority: issuer,
    client_id,
    scope: scopes.join(" "),
    redirect_uri: location.origin + CALLBACK,
    stateStore: store,
    userStore: store,
    automaticSilentRenew: false,
    requestTimeoutInSeconds: 15,
  });
  manager.events.addUserUnloaded(onTokensDropped);
}

/** After a refusal the issuer must ask who is there, or its cookie would bring back the refused account for ever. */
export async function signIn(wasRefused: boolean) {
  const prompt = wasRefused || localStorage.getItem(SIGNED_OUT) ? "login" : undefined;
  await manager?.signinRedirect({ state: location.pathname + location.search, prompt });
}

/** If the issuer has just sent the browser back, redeems the code and returns to where sign-in began. */
export async function finishSignIn() {
  if (!manager || location.pathname !== CALLBACK) return;
  const reply = location.href;
  // A code works once, so it must not stay in the address for a reload to find.
  history.replaceState(null, "", HOME);
  const { state } = await manager.signinRedirectCallback(reply);
  localStorage.removeItem(SIGNED_OUT);
  if (typeof state === "string" && state.startsWith(HOME)) history.replaceState(null, "", state);
}

export async function accessToken() {
  const user = await manager?.getUser();
  if (!manager || !user) return undefined;
  if (!user.refresh_token || (user.expires_in ?? Infinity) > RENEW_WITHIN_SECONDS) return user.access_token;
  // Requests share one renewal, because an issuer that rotates refresh tokens takes a second use for theft.
  renewal ??= manager.signinSilent().finally(() => (renewal = undefined));
  try {
    return (await renewal)?.access_token;
  } catch (error) {
    // Only the issuer's refusal ends the session. An outage should not cost unsaved work.
    if (!(error instanceof ErrorResponse)) throw error;
    await dropTokens();
    return undefined;
  }
}

export async function dropTokens() {
  await manager?.removeUser();
}

/** Ends the session here, and then at the issuer, whose cookie would sign the same person in again. */
export async function signOut() {
  if (!manager) return;
  localStorage.setItem(SIGNED_OUT, "true");
  const user = await manager.getUser();
  // Revoking a refresh token takes its access tokens along, and Cognito revokes no other kind.
  const kind = user?.refresh_token ? "refresh_token" : "access_token";
  await manager.revokeTokens([kind]).catch((error: unknown) => console.warn("The token was not revoked:", error));
  await dropTokens();
  if (!(await manager.metadataService.getEndSessionEndpoint().catch(() => undefined))) return;
  // Cognito needs these two. Other issuers ignore logout_uri and show a page of their own, so none must be registered.
  const extraQueryParams = { client_id: manager.settings.client_id, logout_uri: location.origin + HOME };
  await manager.signoutRedirect({ id_token_hint: user?.id_token, extraQueryParams });
}
