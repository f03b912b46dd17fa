import { memo } from "react";
import { Link } from "wouter";
import { Status } from "../ui/Status";
import { LongTable } from "../ui/Table";
import { hasException, type FleetRow } from "./standing";
import { TagCell } from "./TagCell";
import { useText } from "./text";

export function Matrix({ rows, apps }: { rows: FleetRow[]; apps: string[] }) {
  const t = useText();
  return (
    <LongTable
      label={t.tenants}
      columns={[t.tenant, t.status, t.plane, ...apps]}
      rows={rows}
      keyOf={(row) => row.tenant.id}
      cells={(row) => <Cells row={row} apps={apps} />}
    />
  );
}

// Memoized, so that scrolling renders only the rows that come into view.
const Cells = memo(function Cells({ row, apps }: { row: FleetRow; apps: string[] }) {
  const t = useText();
  const { tenant, group, standing, has, wanted } = row;
  return (
    <>
      <th scope="row">
        <Link href={`/tenants/${tenant.id}`}>{tenant.id}</Link>
        <small>
          <bdi>{tenant.display_name}</bdi>
        </small>
      </th>
      <td title={tenant.pin ? `${t.pinnedBy(tenant.pin.by)}: ${tenant.pin.reason}` : undefined}>
        <Status value={standing} /> {tenant.pin && standing !== "PINNED" && <Status value="PINNED" />}
      </td>
      <td>
        {tenant.app_plane}
        <small>{tenant.group_version ? `${tenant.app_group} v${tenant.group_version}` : group}</small>
      </td>
      {apps.map((app) => (
        <td key={app}>
          <TagCell has={has.get(app)} wanted={wanted.get(app)} isException={hasException(tenant, app)} />
        </td>
      ))}
    </>
  );
});
