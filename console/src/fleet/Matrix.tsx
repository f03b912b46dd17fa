import { memo } from "react";
import { Link } from "wouter";
import { PullRequestLink } from "../ui/PullRequestLink";
import { Status } from "../ui/Status";
import { LongTable } from "../ui/Table";
import { hasException, type FleetRow } from "./standing";
import { TagCell } from "./TagCell";
import { useText } from "./text";

type Columns = { apps: string[]; hasTiers: boolean };

export function Matrix({ rows, apps, hasTiers }: Columns & { rows: FleetRow[] }) {
  const t = useText();
  return (
    <LongTable
      label={t.tenants}
      columns={[t.tenant, t.status, t.plane, ...(hasTiers ? [t.tier] : []), ...apps]}
      rows={rows}
      keyOf={(row) => row.tenant.id}
      cells={(row) => <Cells row={row} apps={apps} hasTiers={hasTiers} />}
    />
  );
}

// Memoized, so that scrolling renders only the rows that come into view.
const Cells = memo(function Cells({ row, apps, hasTiers }: Columns & { row: FleetRow }) {
  const t = useText();
  const { tenant, group, tier, standing, has, wanted } = row;
  const marks = [tenant.suspension && "SUSPENDED", tenant.pin && "PINNED", tenant.deferred && "DEFERRED"];
  return (
    <>
      <th scope="row">
        <Link href={`/tenants/${tenant.id}`}>{tenant.id}</Link>
        <small>
          <bdi>{tenant.display_name}</bdi>
        </small>
      </th>
      <td title={tenant.pin ? `${t.pinnedBy(tenant.pin.by)}: ${tenant.pin.reason}` : undefined}>
        <div className="row unbroken">
          {[...new Set([standing, ...marks])].map((mark) => mark && <Status key={mark} value={mark} />)}
          {tenant.pull_request && <PullRequestLink {...tenant.pull_request} />}
        </div>
      </td>
      <td>
        {tenant.app_plane}
        <small>{tenant.group_version ? `${tenant.app_group} v${tenant.group_version}` : group}</small>
      </td>
      {hasTiers && <td>{tier ?? "–"}</td>}
      {apps.map((app) => (
        <td key={app}>
          <TagCell has={has.get(app)} wanted={wanted.get(app)} isException={hasException(tenant, app)} />
        </td>
      ))}
    </>
  );
});
