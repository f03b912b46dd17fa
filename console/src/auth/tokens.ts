// The code flow with PKCE. Tokens live in this tab's sessionStorage, and are renewed by refresh token alone.
import { ErrorResponse, UserManager, WebStorageStateStore, type User } from "oidc-client-ts";
import type { SignIn } from "../api/types";

const HOME = "/console/";
const CALLBACK = "/console/callback";
const RENEW_WITHIN_SECONDS = 30;
/** For an issuer whose own session was not ended. In localStorage, since its cookie works from any tab. */
const SIGNED_OUT = "tenantry.signed-out";
/** Changes at each sign-out in any tab. A tab keeps the value that it signed in under, in its sessionStorage. */
const LAST_SIGN_OUT = "tenantry.last-sign-out";
/** Comes back at the end of the reply's `state`. */
const POPUP = "popup";

let manager: UserManager | undefined;
let renewal: Promise<User | null> | undefined;
let ending: Promise<unknown> | undefined;
let showSignedOut = () => {};

export function connectIssuer({ issuer, client_id, scopes }: SignIn, onSignedOut: () => void) {
  if (manager) return;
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
  showSignedOut = onSignedOut;
  addEventListener("storage", () => void followSignOut());
}

/** After a refusal the issuer must ask who is there, or its cookie would bring back the refused account for ever. */
export async function signIn(wasRefused: boolean) {
  const prompt = wasRefused || localStorage.getItem(SIGNED_OUT) ? "login" : undefined;
  await manager?.signinRedirect({ state: location.pathname + location.search, prompt });
}

/** For a page that must not be left, since a form on it would be lost. */
export async function signInInPopup() {
  await manager?.signinPopup({ url_state: POPUP, prompt: localStorage.getItem(SIGNED_OUT) ? "login" : undefined });
  noteSignIn();
}

function noteSignIn() {
  localStorage.removeItem(SIGNED_OUT);
  sessionStorage.setItem(LAST_SIGN_OUT, localStorage.getItem(LAST_SIGN_OUT) ?? "");
}

/** If the issuer has just sent the browser back, redeems the code and returns to where sign-in began. */
export async function finishSignIn() {
  if (!manager || location.pathname !== CALLBACK) return;
  const reply = location.href;
  // A code works once, so it must not stay in the address for a reload to find.
  history.replaceState(null, "", HOME);
  // The page that opened a popup redeems its code, and closes it.
  if (new URL(reply).searchParams.get("state")?.endsWith(`;${POPUP}`)) return manager.signinPopupCallback(reply);
  const { state } = await manager.signinRedirectCallback(reply);
  noteSignIn();
  if (typeof state === "string" && state.startsWith(HOME)) history.replaceState(null, "", state);
}

export async function accessToken() {
  // A tab that was asleep, or on another site, has missed the event.
  await followSignOut();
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
    await manager.removeUser();
    return undefined;
  }
}

/** Drops the tokens that the API has refused. A late refusal of older ones must not end a new sign-in. */
export async function noteRefusal(token?: string) {
  if (token && token === (await manager?.getUser())?.access_token) await manager?.removeUser();
}

async function endSession(manager: UserManager) {
  sessionStorage.removeItem(LAST_SIGN_OUT);
  const user = await manager.getUser();
  // Revoking a refresh token takes its access tokens along, and Cognito revokes no other kind.
  const kind = user?.refresh_token ? "refresh_token" : "access_token";
  await manager.revokeTokens([kind]).catch((error: unknown) => console.warn("The token was not revoked:", error));
  await manager.removeUser();
  showSignedOut();
  return user;
}

/** Ends this tab's session if any tab has signed out since it began. */
async function followSignOut() {
  const known = sessionStorage.getItem(LAST_SIGN_OUT);
  if (manager && known !== null && known !== (localStorage.getItem(LAST_SIGN_OUT) ?? ""))
    ending = endSession(manager).finally(() => (ending = undefined));
  await ending;
}

/** Ends the session in every tab, and then at the issuer, whose cookie would sign the same person in again. */
export async function signOut() {
  if (!manager) return;
  localStorage.setItem(SIGNED_OUT, "true");
  localStorage.setItem(LAST_SIGN_OUT, String(Date.now()));
  const user = await endSession(manager);
  if (!(await manager.metadataService.getEndSessionEndpoint().catch(() => undefined))) return;
  // Cognito needs these two. Other issuers ignore logout_uri and show a page of their own, so none must be registered.
  const extraQueryParams = { client_id: manager.settings.client_id, logout_uri: location.origin + HOME };
  await manager.signoutRedirect({ id_token_hint: user?.id_token, extraQueryParams });
}
