import { Dialog } from "../ui/Dialog";
import { Quoting } from "../ui/Notice";
import { useText } from "./text";
import { useQuestion } from "./useQuestion";

/** Offers to make a change that a freeze has refused. Each answer is for one request. */
export function FreezeQuestion() {
  const t = useText();
  const { question, settle } = useQuestion("group_frozen");
  if (!question) return null;
  return (
    <Dialog
      key={question.id}
      title={t.groupIsFrozen}
      submitLabel={t.doAnyway}
      closeLabel={t.respectFreeze}
      submit={() => Promise.resolve(settle("true"))}
      close={() => settle()}
      danger
    >
      <p>
        <Quoting text={question.detail.replace(/^ignore_freeze: /, "")} />
      </p>
      <p className="muted">{t.doAnywayHelp}</p>
    </Dialog>
  );
}
