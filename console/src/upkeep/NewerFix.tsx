import { useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import type { Group } from "../api/types";
import { ErrorNotice, Notice } from "../ui/Notice";
import { useText } from "./text";

export function NewerFix({ group: { id, template } }: { group: Group }) {
  const t = useText();
  const { data, error, refetch } = useQuery({
    queryKey: ["line", id, template.url, template.ref],
    queryFn: () => body(api.GET("/v1/app-groups/{id}/line", { params: { path: { id } } })),
  });
  if (!data?.line || !data.newer_fix) return <ErrorNotice error={error} retry={refetch} />;
  return (
    <Notice tone="warn" title={t.newerFix(data.line, data.newer_fix)}>
      <p>{t.newerFixHelp}</p>
    </Notice>
  );
}
