import { useMemo, useState } from "react";
import { Link } from "wouter";
import { useGroups, usePlanes, useTenants } from "../api/queries";
import type { Group, Plane, Tenant } from "../api/types";
import { NewTenantButton } from "../tenants/TenantDialog";
import { Empty, Loaded, together } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { useAddress } from "../ui/useAddress";
import { ExportButton } from "../upkeep/ExportButton";
import { downloadCsv } from "./csv";
import { FilterBar } from "./FilterBar";
import { FirstSteps } from "./FirstSteps";
import { Matrix } from "./Matrix";
import { PastFleet } from "./PastFleet";
import { appsOf, fleetRows } from "./standing";
import { Legend } from "./TagCell";
import { useText } from "./text";
import { useFilters } from "./useFilters";

export function FleetPage() {
  return useAddress().get("at") ? <PastFleet /> : <PresentFleet />;
}

function PresentFleet() {
  const t = useText();
  const query = together({ tenants: useTenants(), planes: usePlanes(), groups: useGroups() });
  const isEmpty = query.data?.tenants.length === 0;
  return (
    <Page
      title={isEmpty ? t.welcome : t.fleet}
      help={isEmpty ? t.welcomeHelp : t.fleetHelp}
      actions={
        query.data &&
        !isEmpty && (
          <>
            <PastLink />
            <NewTenantButton planes={query.data.planes} />
          </>
        )
      }
    >
      <Loaded query={query}>{(data) => (isEmpty ? <FirstSteps planes={data.planes} /> : <Fleet {...data} />)}</Loaded>
    </Page>
  );
}

function PastLink() {
  const t = useText();
  const [today] = useState(() => new Date(new Date().setHours(0, 0, 0, 0)).toISOString());
  return (
    <Link href={`/tenants?at=${today}`} className="button">
      {t.pastFleet}
    </Link>
  );
}

function Fleet({ tenants, planes, groups }: { tenants: Tenant[]; planes: Plane[]; groups: Group[] }) {
  const t = useText();
  const filters = useFilters();
  const [group, plane] = [filters.get("group"), filters.get("plane")];
  const all = useMemo(() => fleetRows(tenants, planes, groups), [tenants, planes, groups]);
  // The columns follow only these two filters, so that they hold still while someone types.
  const apps = useMemo(
    () => appsOf(all.filter((row) => (!group || row.group === group) && (!plane || row.tenant.app_plane === plane))),
    [all, group, plane],
  );
  const tiers = [...new Set(all.flatMap((row) => row.tier ?? []))].sort();
  const ofAnyStatus = all.filter(filters.matchesRest);
  const rows = ofAnyStatus.filter(filters.matchesStatus);
  return (
    <>
      <FilterBar filters={filters} rows={ofAnyStatus} planes={planes} apps={apps} tiers={tiers} />
      {rows.length > 0 ? (
        <Matrix rows={rows} apps={apps} hasTiers={tiers.length > 0} />
      ) : (
        <Empty icon="search" title={t.noMatch}>
          <button className="button" onClick={filters.clear}>
            {t.clear}
          </button>
        </Empty>
      )}
      <div className="row spread">
        <div className="row">
          <small role="status">{t.shown(rows.length, all.length)}</small>
          <button className="button quiet" onClick={() => downloadCsv(rows.map((row) => row.tenant))}>
            {t.exportCsv}
          </button>
          <ExportButton />
        </div>
        <Legend />
      </div>
    </>
  );
}
