import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { ApiError } from "../api/client";
import { Loaded } from "../ui/Loaded";
import { ErrorNotice } from "../ui/Notice";
import { useText } from "./text";

/** A plan that is refused says why its change cannot be made, and asking again would not help. */
export function LoadedPlan<T>({ query, children }: { query: UseQueryResult<T>; children: (plan: T) => ReactNode }) {
  const t = useText();
  const { error } = query;
  if (error instanceof ApiError && [409, 422].includes(error.status))
    return <ErrorNotice error={error} title={t.impossible} />;
  return <Loaded query={query}>{children}</Loaded>;
}
