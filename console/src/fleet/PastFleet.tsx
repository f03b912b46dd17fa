import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { allPages, api } from "../api/client";
import type { Holding } from "../api/types";
import { TextField } from "../ui/Field";
import { instantOf, localOf } from "../ui/instant";
import { Empty, Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Status } from "../ui/Status";
import { LongTable } from "../ui/Table";
import { useAddress } from "../ui/useAddress";
import { spell } from "./standing";
import { TagCell } from "./TagCell";
import { useText } from "./text";

type Row = { id: string; holding?: Holding | null };

/** What Git held of each tenant at the time in the address. */
export function PastFleet() {
  const t = useText();
  const { get, set } = useAddress<"at">();
  const at = get("at");
  const query = useQuery({
    queryKey: ["fleet", at],
    queryFn: ({ signal }) => allPages((page) => api.GET("/v1/fleet", { params: { query: { ...page, at } }, signal })),
  });
  return (
    <Page title={t.pastFleet} parent={{ href: "/tenants", label: t.fleet }} help={t.pastFleetHelp}>
      <div className="row">
        <TextField
          label={t.when}
          type="datetime-local"
          step={1}
          defaultValue={localOf(at)}
          onChange={(event) => set("at", instantOf(event.target.value) ?? at)}
          required
        />
      </div>
      <Loaded query={query}>
        {(rows) => (rows.length > 0 ? <PastMatrix rows={rows} /> : <Empty icon="search" title={t.noneThen} />)}
      </Loaded>
    </Page>
  );
}

function PastMatrix({ rows }: { rows: Row[] }) {
  const t = useText();
  const apps = [...new Set(rows.flatMap((row) => Object.keys(row.holding?.apps ?? {})))].sort();
  const tagsIn = ({ apps }: Holding, app: string) =>
    Object.hasOwn(apps, app)
      ? spell(apps[app]!.map(({ repository, tag }) => [repository.split("/").at(-1)!, tag]))
      : undefined;
  const cells = ({ id, holding }: Row) => (
    <>
      <th scope="row">
        <Link href={`/tenants/${id}`}>{id}</Link> {holding?.suspended && <Status value="SUSPENDED" />}
      </th>
      {holding ? (
        <>
          <td>
            {holding.app_plane}
            <small>
              {holding.app_group} {holding.group_version && `v${holding.group_version}`}
            </small>
          </td>
          <td>{holding.tier ?? "–"}</td>
          {apps.map((app) => (
            <td key={app}>
              <TagCell has={tagsIn(holding, app)} wanted={tagsIn(holding, app)} mostLines={2} isException={false} />
            </td>
          ))}
        </>
      ) : (
        <td colSpan={apps.length + 2} className="muted">
          {t.noHistoryThen}
        </td>
      )}
    </>
  );
  return (
    <LongTable
      label={t.tenants}
      columns={[t.tenant, t.plane, t.tier, ...apps]}
      rows={rows}
      keyOf={(row) => row.id}
      cells={cells}
    />
  );
}
