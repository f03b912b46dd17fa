import type { UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Loaded } from "../ui/Loaded";

/** As `Loaded`, for a check: when it fails, its last answer goes, since that may be an all-clear. */
export function Checked<T>({ query, children }: { query: UseQueryResult<T>; children: (data: T) => ReactNode }) {
  const { data, error, refetch } = query;
  return <Loaded query={{ data: error ? undefined : data, error, refetch }}>{children}</Loaded>;
}
