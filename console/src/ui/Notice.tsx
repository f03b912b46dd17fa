import type { ReactNode } from "react";
import { ApiError } from "../api/client";
import type { Trouble } from "../api/types";
import { useCommonText } from "../i18n/dictionary";
import { Icon } from "./Icon";

type Props = { tone: "info" | "good" | "warn" | "bad"; title?: ReactNode; actions?: ReactNode; children?: ReactNode };

export function Notice({ tone, title, actions, children }: Props) {
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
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
          <Quoting text={item} />
        </p>
      ))}
    </Notice>
  );
}

function kindOf(error: Error) {
  if (!(error instanceof ApiError) || error.status >= 500) return "failed";
  return ({ 0: "unreachable", 403: "forbidden", 404: "notFound", 412: "stale" } as const)[error.status] ?? "refused";
}

export function ErrorNotice({ error, title, retry }: { error?: Error | null; title?: string; retry?: () => unknown }) {
  const t = useCommonText();
  if (!error) return null;
  const actions = retry && (
    <button type="button" className="button" onClick={() => void retry()}>
      {t.tryAgain}
    </button>
  );
  return (
    <Notice tone="bad" title={title ?? t.errors[kindOf(error)]} actions={actions}>
      <p>
        <Quoting text={error.message} />
      </p>
    </Notice>
  );
}

export function Cause({ of }: { of: Trouble }) {
  const t = useCommonText();
  return (
    <>
      <p>
        <Quoting text={of.error ?? ""} />
      </p>
      {of.next_step && (
        <p>
          <strong>{t.nextStep}:</strong> <Quoting text={of.next_step} />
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
