import { useEffect, useRef, type FormEvent } from "react";
import { useSearchParams } from "wouter";
import { CheckField, TextField } from "../ui/Field";
import { Form } from "../ui/form";
import { instantOf, localOf } from "../ui/instant";
import { useText } from "./text";

/** The filters in the address. The API takes all but `q`. */
export function useAuditFilters() {
  const [params] = useSearchParams();
  const get = (name: string) => params.get(name) || undefined;
  const refused = get("refused") === "true" || undefined;
  return { caller: get("caller"), q: get("q"), since: get("since"), until: get("until"), refused };
}

/** They apply on a button, because a search can read the whole log. */
export function AuditFilters() {
  const t = useText();
  const [, setParams] = useSearchParams();
  const { caller, q, since = "", until = "", refused } = useAuditFilters();
  const element = useRef<HTMLFormElement>(null);
  // The menu and the Back button change the address too.
  useEffect(() => element.current?.reset(), [caller, q, since, until, refused]);

  function apply(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    const form = new Form(event.currentTarget);
    const chosen = {
      caller: form.text("caller"),
      q: form.text("q"),
      since: instantOf(form.text("since")) ?? "",
      until: instantOf(form.text("until")) ?? "",
      refused: form.isChecked("refused") ? "true" : "",
    };
    setParams(new URLSearchParams(Object.entries(chosen).filter(([, value]) => value)), { replace: true });
  }

  return (
    <form ref={element} className="stack tight" role="search" onSubmit={apply}>
      <div className="columns">
        <TextField name="q" label={t.search} placeholder={t.searchExample} defaultValue={q} />
        <TextField name="caller" label={t.who} defaultValue={caller} />
        <TextField name="since" label={t.since} type="datetime-local" step={1} defaultValue={localOf(since)} />
        <TextField name="until" label={t.until} type="datetime-local" step={1} defaultValue={localOf(until)} />
      </div>
      <div className="row spread">
        <CheckField name="refused" label={t.onlyRefused} defaultChecked={refused} />
        <button className="button">{t.filter}</button>
      </div>
    </form>
  );
}
