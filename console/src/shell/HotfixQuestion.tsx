import { use, useCallback, useState } from "react";
import type { Refusal } from "../api/waivers";
import { holds, SessionContext } from "../auth/session";
import { Dialog } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { Quoting } from "../ui/Notice";
import { useText } from "./text";
import { useQuestion } from "./useQuestion";

const groupIn = (path: string) => /\/app-groups\/([^/]+)/.exec(path)?.[1];

/** Offers to ship a tag that was not promoted, for a reason. Each answer is for one request. */
export function HotfixQuestion() {
  const t = useText();
  const me = use(SessionContext);
  const mayWaive = useCallback(({ path }: Refusal) => holds(me, "hotfix", groupIn(path)), [me]);
  const { question, settle } = useQuestion("not_promoted", mayWaive);
  // A dry run is refused as its change is, and the reason should be typed only once.
  const [last, setLast] = useState<{ path: string; reason: string }>();
  if (!question) return null;
  const submit = (form: Form) => {
    const reason = form.text("reason");
    setLast({ path: question.path, reason });
    return Promise.resolve(settle(reason));
  };
  return (
    <Dialog
      key={question.id}
      title={t.notPromoted}
      submitLabel={t.shipHotfix}
      closeLabel={t.respectFreeze}
      submit={submit}
      close={() => settle()}
      danger
    >
      <p>
        <Quoting text={question.detail.replace(/^hotfix: /, "")} />
      </p>
      <TextField
        name="reason"
        label={t.hotfixReason}
        help={t.hotfixHelp}
        defaultValue={last?.path === question.path ? last.reason : ""}
        pattern=".*\S.*"
        maxLength={200}
        required
      />
    </Dialog>
  );
}
