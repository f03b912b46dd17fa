import { useMutation } from "@tanstack/react-query";
import { allPages, api } from "../api/client";
import { download } from "../ui/download";
import { ErrorNotice } from "../ui/Notice";
import { useText } from "./text";

/** Saves what `tenantry apply -f` reads. */
export function ExportButton() {
  const t = useText();
  const save = useMutation({
    mutationFn: () => allPages((query) => api.GET("/v1/export", { params: { query } })),
    onSuccess: (records) => download("tenantry.json", "application/json", `${JSON.stringify(records, null, 2)}\n`),
  });
  return (
    <>
      <button className="button quiet" disabled={save.isPending} onClick={() => save.mutate()}>
        {t.exportRecords}
      </button>
      <ErrorNotice error={save.error} />
    </>
  );
}
