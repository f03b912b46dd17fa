import { useState } from "react";
import { CheckField } from "../ui/Field";
import { useText } from "./text";

/** A checkbox for each reason. A tick is for the plan that was on screen, and does not pass to another. */
export function useConsent(plan: object | undefined, reasons: string[] = []) {
  const t = useText();
  const [state, setState] = useState({ plan, ticked: [] as string[] });
  const ticked = state.plan === plan ? state.ticked : [];
  const isMissing = reasons.some((reason) => !ticked.includes(reason));
  const fields = reasons.map((reason) => (
    <CheckField
      key={reason}
      label={t.confirmRemoval}
      help={reason}
      checked={ticked.includes(reason)}
      onChange={({ target }) =>
        setState({ plan, ticked: target.checked ? [...ticked, reason] : ticked.filter((other) => other !== reason) })
      }
    />
  ));
  return { fields, isMissing, isGiven: reasons.length > 0 && !isMissing };
}
