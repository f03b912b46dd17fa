import { useMutation, useQuery } from "@tanstack/react-query";
import { useMemo, type ReactNode } from "react";
import { queryClient } from "../api/cache";
import { api, ApiError, body } from "../api/client";
import { Brand } from "../shell/Brand";
import { Preferences } from "../shell/Preferences";
import { useText } from "../shell/text";
import { Loaded } from "../ui/Loaded";
import { ErrorNotice } from "../ui/Notice";
import { SessionContext, type Session } from "./session";
import { accessToken, connectIssuer, finishSignIn, signIn } from "./tokens";

type Visit = { session?: Session; refusal?: Error };

const queryKey = ["session"];

async function beginVisit(): Promise<Visit> {
  const issuer = await body(api.GET("/v1/auth"));
  if (issuer) {
    connectIssuer(issuer, () => queryClient.setQueryData<Visit>(queryKey, {}));
    try {
      await finishSignIn();
    } catch (refusal) {
      return { refusal: refusal as Error };
    }
    if (!(await accessToken())) return {};
  }
  try {
    return { session: { ...(await body(api.GET("/v1/me"))), canSignOut: !!issuer } };
  } catch (error) {
    if (issuer && error instanceof ApiError && [401, 403].includes(error.status)) return { refusal: error };
    throw error;
  }
}

/** Shows its children once the API has said who the user is. */
export function SessionGate({ children }: { children: ReactNode }) {
  const visit = useQuery({ queryKey, queryFn: beginVisit, staleTime: "static" });
  const { data, refetch: readAgain } = visit;
  const session = useMemo(() => data?.session && { ...data.session, readAgain }, [data, readAgain]);
  if (session) return <SessionContext value={session}>{children}</SessionContext>;
  return (
    <main className="gate">
      <div className="card stack">
        <Brand />
        <Loaded query={visit}>{({ refusal }) => <SignIn refusal={refusal} />}</Loaded>
      </div>
      <Preferences />
    </main>
  );
}

function SignIn({ refusal }: { refusal?: Error }) {
  const t = useText();
  const redirect = useMutation({ mutationFn: signIn });
  return (
    <>
      <h1>{t.signInTitle}</h1>
      <p className="muted">{t.signInHelp}</p>
      <ErrorNotice title={t.signInFailed} error={redirect.error ?? refusal} />
      <button className="button primary" onClick={() => redirect.mutate(!!refusal)}>
        {t.signIn}
      </button>
    </>
  );
}
