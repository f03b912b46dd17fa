import { usePages } from "../api/cache";
import { api } from "../api/client";
import { Empty, Loaded, MorePages } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { AuditFilters, useAuditFilters } from "./AuditFilters";
import { useText } from "./text";

export function AuditPage() {
  const t = useText();
  const filters = useAuditFilters();
  const isFiltered = Object.values(filters).some(Boolean);
  const pages = usePages(["audit", filters], async ({ cursor }) => {
    // Filters can leave a page empty that is not the last.
    for (;;) {
      const reply = await api.GET("/v1/audit", { params: { query: { ...filters, cursor } } });
      if (!reply.data?.next || reply.data.items.length > 0) return reply;
      cursor = reply.data.next;
    }
  });
  return (
    <Page title={t.audit} help={t.auditHelp}>
      <AuditFilters />
      <Loaded query={pages}>
        {(records) =>
          records.length === 0 ? (
            <Empty icon="audit" title={isFiltered ? t.noMatch : t.noWrites} />
          ) : (
            <Table label={t.audit} columns={[t.when, t.who, t.request, t.result, t.version]}>
              {records.map(({ id, at, caller, method, path, status, version }) => (
                <tr key={id}>
                  <td>
                    <Time at={at} />
                  </td>
                  <td>{caller}</td>
                  <td className="prose">
                    <code>
                      <strong>{method}</strong> {path}
                    </code>
                  </td>
                  <td>
                    <Result status={status} />
                  </td>
                  <td>{version ? `v${version}` : null}</td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
      <MorePages query={pages} />
    </Page>
  );
}

function Result({ status }: { status?: number | null }) {
  const t = useText();
  if (!status) return <span className="badge warn">{t.cutOff}</span>;
  const word = status < 400 ? t.accepted : status < 500 ? t.refused : t.statuses.FAILED;
  return (
    <span className={`badge ${status < 400 ? "good" : "bad"}`}>
      {word} ({status})
    </span>
  );
}
