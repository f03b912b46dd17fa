import { memo } from "react";
import { Link } from "wouter";
import { PullRequestLink } from "../ui/PullRequestLink";
import { Status } from "../ui/Status";
import { LongTable } from "../ui/Table";
import { usePlace } from "./place";
import { hasException, type FleetRow, type Tags } from "./standing";
import { TagCell } from "./TagCell";
import { useText } from "./text";

/** With `usual`, each head has its app's usual tag, and only the cells that differ spell theirs out. */
type Columns = { apps: string[]; hasTiers: boolean; usual?: Tags };

export function Matrix({ rows, ...columns }: Columns & { rows: FleetRow[] }) {
  const t = useText();
  const { apps, hasTiers, usual } = columns;
  const upright = (app: string) => (
    <span className="upright" title={usual?.get(app)}>
      {app} <small>{usual?.get(app)?.replace(/(^|, )\S+ /g, "$1")}</small>
    </span>
  );
  return (
    <div ref={usePlace()} className={usual ? "matrix compact" : "matrix"}>
      <LongTable
        label={t.tenants}
        columns={[t.tenant, t.status, t.plane, ...(hasTiers ? [t.tier] : []), ...(usual ? apps.map(upright) : apps)]}
        rows={rows}
        keyOf={(row) => row.tenant.id}
        cells={(row) => <Cells row={row} {...columns} />}
      />
    </div>
  );
}

// Memoized, so that scrolling renders only the rows that come into view.
const Cells = memo(function Cells({ row, apps, hasTiers, usual }: Columns & { row: FleetRow }) {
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
        </div>
        {tenant.pull_request && (
          <small>
            <PullRequestLink {...tenant.pull_request} />
          </small>
        )}
      </td>
      <td>
        {tenant.app_plane}
        <small>{tenant.group_version ? `${tenant.app_group} v${tenant.group_version}` : group}</small>
      </td>
      {hasTiers && <td>{tier ?? "–"}</td>}
      {apps.map((app) => (
        <td key={app} className="app">
          <TagCell
            has={has.get(app)}
            wanted={wanted.get(app)}
            usual={usual?.get(app)}
            mostLines={2}
            isException={hasException(tenant, app)}
          />
        </td>
      ))}
    </>
  );
});
