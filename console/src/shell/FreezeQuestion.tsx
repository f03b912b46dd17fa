import { useEffect, useState } from "react";
import { askAboutFreezes } from "../api/freeze";
import { Dialog } from "../ui/Dialog";
import { Quoting } from "../ui/Notice";
import { useText } from "./text";

type Question = { id: number; detail: string; answer: (goesOn: boolean) => void };

/** Offers to make a change that a freeze has refused. Each answer is for one request. */
export function FreezeQuestion() {
  const t = useText();
  const [questions, setQuestions] = useState<Question[]>([]);
  useEffect(() => {
    let count = 0;
    return askAboutFreezes((detail) => {
      const id = count++;
      return new Promise((answer) => setQuestions((open) => [...open, { id, detail, answer }]));
    });
  }, []);
  const [question] = questions;
  if (!question) return null;
  const settle = (goesOn: boolean) => {
    question.answer(goesOn);
    setQuestions((open) => open.filter((other) => other !== question));
  };
  return (
    <Dialog
      key={question.id}
      title={t.groupIsFrozen}
      submitLabel={t.doAnyway}
      closeLabel={t.respectFreeze}
      submit={() => Promise.resolve(settle(true))}
      close={() => settle(false)}
      danger
    >
      <p>
        <Quoting text={question.detail.replace(/^ignore_freeze: /, "")} />
      </p>
      <p className="muted">{t.doAnywayHelp}</p>
    </Dialog>
  );
}
