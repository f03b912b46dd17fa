import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { useWrite } from "../api/cache";
import { api, eachPage } from "../api/client";
import type { DriftPage } from "../api/types";
import { useCan } from "../auth/session";
import { wordFor } from "../i18n/dictionary";
import { Loaded } from "../ui/Loaded";
import { ErrorNotice, Notice, Remarks } from "../ui/Notice";
import { Table } from "../ui/Table";
import { useText } from "./text";

export function Drift({ plane: id }: { plane: string }) {
  const t = useText();
  const can = useCan();
  // A comparison reads every tenant's folder, so it runs only when asked for.
  const drift = useQuery({
    queryKey: ["drift", id],
    queryFn: () => eachPage((query) => api.GET("/v1/app-planes/{id}/drift", { params: { path: { id }, query } })),
    gcTime: 0,
    staleTime: "static",
  });
  const fix = useWrite(() =>
    eachPage((query) => api.POST("/v1/app-planes/{id}/drift/fix", { params: { path: { id }, query } })),
  );
  const isFixable = drift.data?.some((page) => page.items.some((item) => item.fixable));
  function compareAgain() {
    fix.reset();
    void drift.refetch();
  }
  return (
    <>
      <div className="row">
        <button className="button" disabled={drift.isFetching} onClick={compareAgain}>
          {t.compareAgain}
        </button>
        {isFixable && can("manage_tenants") && (
          <button className="button primary" disabled={fix.isPending || fix.isSuccess} onClick={() => fix.mutate()}>
            {t.fixDrift}
          </button>
        )}
      </div>
      <ErrorNotice error={fix.error} />
      {fix.isSuccess && <Notice tone="good">{t.fixStarted}</Notice>}
      <Loaded query={drift}>{(pages) => <Report pages={pages} />}</Loaded>
    </>
  );
}

function Report({ pages }: { pages: DriftPage[] }) {
  const t = useText();
  const [items, unread] = [pages.flatMap((page) => page.items), pages.flatMap((page) => page.unread)];
  return (
    <>
      <Remarks tone="bad" title={t.unread} items={unread} />
      {items.length + unread.length === 0 && <Notice tone="good">{t.noDrift}</Notice>}
      {items.length > 0 && (
        <Table label={t.drift} columns={[t.tenant, t.kind, t.subject, t.detail, t.fixable]}>
          {items.map(({ tenant, kind, subject, detail, fixable }, index) => (
            <tr key={index}>
              <td>{tenant && kind !== "orphan_tenant" ? <Link href={`/tenants/${tenant}`}>{tenant}</Link> : tenant}</td>
              <td>{wordFor(t.kinds, kind)}</td>
              <td>
                <code>{subject}</code>
              </td>
              <td className="prose">{detail}</td>
              <td>{fixable ? t.yes : t.no}</td>
            </tr>
          ))}
        </Table>
      )}
      <Remarks tone="info" items={[...new Set(pages.flatMap((page) => page.notes))]} />
    </>
  );
}
