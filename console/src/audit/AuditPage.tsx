import { Link } from "wouter";
import { usePages } from "../api/cache";
import { api } from "../api/client";
import type { AuditRecord } from "../api/types";
import { useLanguage } from "../preferences";
import { Empty, Loaded, MorePages } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { AuditFilters, useAuditFilters } from "./AuditFilters";
import { hasWords } from "./search";
import { useText } from "./text";
import { describe } from "./writes";

export function AuditPage() {
  const t = useText();
  const [language] = useLanguage();
  const { q = "", ...filters } = useAuditFilters();
  const isFiltered = !!q || Object.values(filters).some(Boolean);
  // The API does not know the names, so the search is made here.
  function matches(record: AuditRecord) {
    const { name, flags } = describe(record, language);
    return hasWords([name, ...flags.map((flag) => t.flags[flag]), record.caller, record.path].join(" "), q);
  }
  const pages = usePages(["audit", filters, q, language], async ({ cursor }) => {
    // Filters can leave a page empty that is not the last.
    for (;;) {
      const { data, response } = await api.GET("/v1/audit", { params: { query: { ...filters, cursor } } });
      const items = data!.items.filter(matches);
      if (!data!.next || items.length > 0) return { data: { ...data, items }, response };
      cursor = data!.next;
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
            <Table label={t.audit} columns={[t.request, t.result, t.who, t.when]}>
              {records.map((record) => (
                <tr key={record.id}>
                  <td className="prose">
                    <Request record={record} />
                  </td>
                  <td>
                    <Result status={record.status} />
                  </td>
                  <td>{record.caller}</td>
                  <td>
                    <Time at={record.at} />
                  </td>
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

function Request({ record }: { record: AuditRecord }) {
  const t = useText();
  const [language] = useLanguage();
  const { name, id, part, href, flags } = describe(record, language);
  // Any other record's own version would be taken for that of its group.
  const version = href?.startsWith("/groups/") && !flags.includes("dry_run") && record.version;
  return (
    <>
      <div className="row">
        <strong>{name}</strong> {href ? <Link href={href}>{id}</Link> : id} {part}{" "}
        {version ? <span className="muted">v{version}</span> : null}
        {flags.map((flag) => (
          <span key={flag} className={`badge ${flag === "dry_run" ? "" : "warn"}`}>
            {t.flags[flag]}
          </span>
        ))}
      </div>
      <small>
        {record.method} {record.path}
      </small>
    </>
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
