import type { UseInfiniteQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { useCommonText } from "../i18n/dictionary";
import { Icon, type IconName } from "./Icon";
import { ErrorNotice } from "./Notice";

type Query<T> = { data: T | undefined; error: Error | null; refetch: () => unknown };

/** A read's loading and error states. When only a refresh fails, the last answer stays under the error. */
export function Loaded<T>({ query, children }: { query: Query<T>; children: (data: T) => ReactNode }) {
  return (
    <>
      <ErrorNotice error={query.error} retry={query.refetch} />
      {query.data === undefined ? !query.error && <Loading /> : children(query.data)}
    </>
  );
}

/** Several reads as one, which has data once all of them do. */
export function together<T extends object>(queries: { [K in keyof T]: Query<T[K]> }): Query<T> {
  const named = Object.entries<Query<unknown>>(queries);
  const data = Object.fromEntries(named.map(([name, query]) => [name, query.data]));
  return {
    data: Object.values(data).includes(undefined) ? undefined : (data as T),
    error: named.find(([, query]) => query.error)?.[1].error ?? null,
    refetch: () => named.map(([, query]) => query.refetch()),
  };
}

export function Loading() {
  const t = useCommonText();
  return (
    <div className="skeleton" role="status">
      <span className="unseen">{t.loading}</span>
      <div />
      <div />
      <div />
    </div>
  );
}

type EmptyProps = { icon: IconName; title: string; help?: string; children?: ReactNode };

export function Empty({ icon, title, help, children }: EmptyProps) {
  return (
    <div className="card empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {help && <p className="muted">{help}</p>}
      {children}
    </div>
  );
}

export function MorePages({ query }: { query: UseInfiniteQueryResult<unknown> }) {
  const t = useCommonText();
  if (!query.hasNextPage) return null;
  return (
    <button className="button more" onClick={() => void query.fetchNextPage({ cancelRefetch: false })}>
      {query.isFetchingNextPage ? t.loading : t.showMore}
    </button>
  );
}
