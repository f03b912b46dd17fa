import { Link } from "wouter";
import { usePages } from "../api/cache";
import { api } from "../api/client";
import type { Tenant, TenantChange } from "../api/types";
import { Effects, effectsOn } from "../plan/Effects";
import { Empty, Loaded, MorePages } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { useText } from "./text";

export function TenantChanges({ tenant: { id, status, last_commit } }: { tenant: Tenant }) {
  const t = useText();
  const pages = usePages(["tenant-changes", id, status, last_commit], (query) =>
    api.GET("/v1/tenants/{id}/changes", { params: { path: { id }, query } }),
  );
  if (pages.data?.length === 0) return <Empty icon="audit" title={t.noChanges} />;
  return (
    <>
      <Loaded query={pages}>
        {(changes) => (
          <Table label={t.changes} columns={[t.when, t.who, t.approvedBy, t.what, t.commitId]}>
            {changes.map((change, index) => (
              <tr key={index}>
                <th scope="row">
                  <Time at={change.at} />
                </th>
                <td>{change.by ?? "–"}</td>
                <td>{change.approved_by?.join(", ") || "–"}</td>
                <td className="prose">
                  <What change={change} />
                </td>
                <td>{change.commit && <code title={change.commit}>{change.commit.slice(0, 12)}</code>}</td>
              </tr>
            ))}
          </Table>
        )}
      </Loaded>
      <MorePages query={pages} />
    </>
  );
}

const spell = (value: unknown) => (typeof value === "string" ? value : value === null ? "–" : JSON.stringify(value));

function What({ change: { fields, apps, holding, rollout } }: { change: TenantChange }) {
  const t = useText();
  const effects = effectsOn(apps);
  const version = holding?.group_version && `${holding.app_group} v${holding.group_version}`;
  return (
    <div className="stack tight">
      {fields.map(({ field, from, to }) => (
        <p key={field}>
          <strong>{field}</strong>{" "}
          <code>
            <bdi>{spell(from)}</bdi> → <bdi>{spell(to)}</bdi>
          </code>
        </p>
      ))}
      {effects.length > 0 && <Effects effects={effects} label={(kind) => t.pastEffects[kind]} none="" />}
      {version && fields.length === 0 && (
        <p className="muted">{rollout ? <Link href={`/rollouts/${rollout}`}>{version}</Link> : version}</p>
      )}
    </div>
  );
}
