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
import { Matrix } from "./Matrix";
import { PastFleet } from "./PastFleet";
import { appsOf, fleetRows, usualTags } from "./standing";
import { Legend } from "./TagCell";
import { useText } from "./text";
import { useFilters } from "./useFilters";

export function FleetPage() {
  return useAddress().get("at") ? <PastFleet /> : <PresentFleet />;
}

function PresentFleet() {
  const t = useText();
  const query = together({ tenants: useTenants(), planes: usePlanes(), groups: useGroups() });
  const planes = query.data?.planes ?? [];
  const actions = planes.length > 0 && (
    <>
      <PastLink />
      <NewTenantButton planes={planes} />
    </>
  );
  const empty = (
    <Empty icon="fleet" title={t.noTenants}>
      <Link href="/overview" className="button">
        {t.toGuide}
      </Link>
    </Empty>
  );
  return (
    <Page title={t.fleet} help={t.fleetHelp} actions={actions}>
      <Loaded query={query}>{(data) => (data.tenants.length > 0 ? <Fleet {...data} /> : empty)}</Loaded>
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

/** More apps than this do not fit a screen with every tag spelled out. */
const MOST_SPELLED = 12;

function Fleet({ tenants, planes, groups }: { tenants: Tenant[]; planes: Plane[]; groups: Group[] }) {
  const t = useText();
  const filters = useFilters();
  const address = useAddress<"view">();
  const [group, plane, lacks] = [filters.get("group"), filters.get("plane"), filters.get("lacks")];
  const all = useMemo(() => fleetRows(tenants, planes, groups), [tenants, planes, groups]);
  // The columns do not follow the search, so that they hold still while someone types.
  const { apps, usual } = useMemo(() => {
    const rows = all.filter((row) => (!group || row.group === group) && (!plane || row.tenant.app_plane === plane));
    const apps = [...new Set([...appsOf(rows), lacks])].filter(Boolean).sort();
    return { apps, usual: usualTags(rows, apps) };
  }, [all, group, plane, lacks]);
  const view = address.get("view") || (apps.length > MOST_SPELLED ? "differences" : "tags");
  const isCompact = view === "differences";
  const tiers = [...new Set(all.flatMap((row) => row.tier ?? []))].sort();
  const ofAnyStatus = all.filter(filters.matchesRest);
  const rows = ofAnyStatus.filter(filters.matchesStatus);
  return (
    <>
      <FilterBar filters={filters} rows={ofAnyStatus} planes={planes} apps={apps} tiers={tiers}>
        <div className="segments" role="group" aria-label={t.view}>
          {Object.entries(t.views).map(([name, label]) => (
            <button key={name} aria-pressed={name === view} onClick={() => address.set("view", name)}>
              {label}
            </button>
          ))}
        </div>
      </FilterBar>
      {rows.length > 0 ? (
        <Matrix rows={rows} apps={apps} hasTiers={tiers.length > 0} usual={isCompact ? usual : undefined} />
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
          <button className="button quiet" onClick={() => downloadCsv(rows, apps)}>
            {t.exportCsv}
          </button>
          <ExportButton />
        </div>
        <Legend isCompact={isCompact} />
      </div>
    </>
  );
}
