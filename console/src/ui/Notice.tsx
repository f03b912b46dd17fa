import { use, type MouseEvent, type ReactNode } from "react";
import { flushSync } from "react-dom";
import { Link } from "wouter";
import { ApiError, isStale } from "../api/client";
import type { Trouble } from "../api/types";
import { SignInAgain } from "../auth/SignInAgain";
import { useCommonText } from "../i18n/dictionary";
import { useFailureText } from "../i18n/failures";
import { useLanguage } from "../preferences";
import { Differences } from "./Differences";
import { useExplanation, withoutCommands, type Explanation } from "./explain";
import { Icon } from "./Icon";
import { OpeningContext, type News } from "./opening";

type Props = {
  tone: "info" | "good" | "warn" | "bad";
  title?: ReactNode;
  actions?: ReactNode;
  className?: string;
  children?: ReactNode;
};

export function Notice({ tone, title, actions, className = "", children }: Props) {
  return (
    <div className={`notice ${tone} ${className}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone} />
      <div className="notice-text">
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {actions && <div className="row">{actions}</div>}
    </div>
  );
}

/** The API puts values and commands between backticks. */
export function Quoting({ text }: { text: string }) {
  return text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part));
}

/** Sentences from the API, if there are any. */
export function Remarks({ items = [], ...notice }: Pick<Props, "tone" | "title"> & { items?: string[] }) {
  if (items.length === 0) return null;
  return (
    <Notice {...notice}>
      {items.map((item, index) => (
        <p key={index}>
          <Quoting text={withoutCommands(item) || item} />
        </p>
      ))}
    </Notice>
  );
}

function Sentence({ text, className }: { text?: string; className?: string }) {
  if (!text) return null;
  return (
    <p className={className}>
      <Quoting text={text} />
    </p>
  );
}

function NextLink({ link }: Pick<Explanation, "link">) {
  if (!link) return null;
  return (
    <Link href={link.href} className="button">
      {link.label}
    </Link>
  );
}

type ErrorProps = { title?: string; retry?: () => unknown };

export function ErrorNotice({ error, ...props }: ErrorProps & { error?: Error | null }) {
  const { news } = use(OpeningContext);
  if (!error) return null;
  return news && isStale(error) ? <Overtaken news={news} /> : <Explained error={error} {...props} />;
}

function Explained({ error, title, retry }: ErrorProps & { error: Error }) {
  const t = useCommonText();
  const words = useExplanation(error);
  const hasExpired = error instanceof ApiError && error.code === "not_signed_in";
  const actions = (retry ?? words.link) && (
    <>
      <NextLink link={words.link} />
      {retry && (
        <button type="button" className="button" onClick={() => void retry()}>
          {t.tryAgain}
        </button>
      )}
    </>
  );
  return (
    <Notice
      tone="bad"
      className={hasExpired ? "expired" : undefined}
      title={title ?? words.title}
      actions={hasExpired ? <SignInAgain /> : actions}
    >
      <Sentence text={words.rule} />
      <Sentence text={words.particulars} />
      <Sentence text={words.nextStep} />
    </Notice>
  );
}

/** What someone else saved while a dialog was open, and the way on from there. */
function Overtaken({ news: { theirs, mine } }: { news: News }) {
  const t = useCommonText();
  const { moveOn } = use(OpeningContext);

  function goOn({ currentTarget: { form } }: MouseEvent<HTMLButtonElement>) {
    flushSync(moveOn);
    // This button is gone now, and the focus would be lost with it.
    form?.querySelector<HTMLElement>(".dialog-footer button")?.focus();
    if (mine) form?.requestSubmit();
  }

  const actions = (
    <button type="button" className="button primary" onClick={goOn}>
      {mine ? t.keepMine : t.goOnFromTheirs}
    </button>
  );
  return (
    <Notice tone="warn" title={t.overtaken} actions={actions}>
      <Differences of={theirs} mine={mine} />
    </Notice>
  );
}

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

/** What is wrong at one place of a form, if anything is. */
export function Fault({ of, id }: { of?: string | ApiError; id?: string }) {
  if (!of) return null;
  return (
    <div ref={reveal} id={id} className="fault" role="alert">
      {typeof of === "string" ? <p>{of}</p> : <Refusal error={of} />}
    </div>
  );
}

function Refusal({ error }: { error: ApiError }) {
  const { title, rule, particulars, nextStep, link } = useExplanation(error);
  return (
    <>
      <p>{rule ?? [`${title}.`, nextStep].join(" ")}</p>
      <Sentence text={particulars} className="muted" />
      <NextLink link={link} />
    </>
  );
}

/** The API's next step is the more exact, and is shown unless it is for the command line or in another language. */
export function Cause({ of: { error, error_code, next_step } }: { of: Trouble }) {
  const t = useFailureText();
  const [language] = useLanguage();
  const [title, ownStep] = (error_code && t.codes[error_code]) ?? [];
  const fits = language === "en" && !!next_step && withoutCommands(next_step) === next_step;
  const step = fits ? next_step : (ownStep ?? withoutCommands(next_step ?? ""));
  return (
    <>
      {language !== "en" && <Sentence text={title} />}
      <Sentence text={withoutCommands(error ?? "")} />
      {step && (
        <p>
          <strong>{t.nextStep}:</strong> <Quoting text={step} />
        </p>
      )}
    </>
  );
}

/** Why a tenant, a plane or a rollout failed, if it did. */
export function FailureNotice({ of, actions }: { of: Trouble; actions?: ReactNode }) {
  const t = useCommonText();
  if (!of.error) return null;
  return (
    <Notice tone="bad" title={t.statuses.FAILED} actions={actions}>
      <Cause of={of} />
    </Notice>
  );
}
