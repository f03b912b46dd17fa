import { useEffect, useState } from "react";
import { askAbout, type Refusal, type Waivable } from "../api/waivers";

type Question = Refusal & { id: number; answer: (value?: string) => void };

/** The oldest refusal with this code that awaits an answer. Those that `applies` turns down are never asked about. */
export function useQuestion(code: Waivable, applies?: (refusal: Refusal) => boolean) {
  const [questions, setQuestions] = useState<Question[]>([]);
  useEffect(() => {
    let count = 0;
    return askAbout(code, (refusal) => {
      if (applies && !applies(refusal)) return Promise.resolve(undefined);
      const id = count++;
      return new Promise((answer) => setQuestions((open) => [...open, { ...refusal, id, answer }]));
    });
  }, [code, applies]);
  const [question] = questions;
  function settle(value?: string) {
    question?.answer(value);
    setQuestions((open) => open.filter((other) => other !== question));
  }
  return { question, settle };
}
