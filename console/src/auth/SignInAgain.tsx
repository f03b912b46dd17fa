import { useMutation, useQueryClient } from "@tanstack/react-query";
import { use } from "react";
import { useCommonText } from "../i18n/dictionary";
import { SessionContext } from "./session";
import { signInInPopup } from "./tokens";

/** After a sign-in has expired. The page stays as it is, with whatever was typed into it. */
export function SignInAgain() {
  const t = useCommonText();
  const client = useQueryClient();
  const { canSignOut, readAgain } = use(SessionContext);
  // It can be pressed again while it waits, because nothing tells that the popup was closed.
  const popup = useMutation({
    mutationFn: signInInPopup,
    onSuccess: () => Promise.all([readAgain?.(), client.invalidateQueries()]),
  });
  if (!canSignOut) return null;
  if (popup.isSuccess) return <span className="badge good">{t.signedIn}</span>;
  return (
    <>
      {popup.error && <small>{t.popupFailed}</small>}
      <button type="button" className="button primary" onClick={() => popup.mutate()}>
        {t.signInAgain}
      </button>
    </>
  );
}
