import type { Plan, PlanGroup } from "../api/types";
import { Notice, Remarks } from "../ui/Notice";
import { Facts } from "../ui/Page";
import { effectsOn } from "./Effects";
import { Losses } from "./Losses";
import { TenantDiff } from "./TenantDiff";
import { TenantSet } from "./TenantSet";
import { useText } from "./text";
import type { PlanKind } from "./usePlan";

const isChanging = (set: PlanGroup) => !set.skipped && effectsOn(set).length > 0;

export function PlanSummary({ group, plan, kind = {} }: { group: string; plan: Plan; kind?: PlanKind }) {
  const t = useText();
  const notes = <Remarks tone="info" items={plan.notes} />;
  if (plan.groups.length === 0)
    return (
      <>
        <Notice tone="info">{t.noTenants}</Notice>
        {notes}
      </>
    );
  const tenants = (matches: (set: PlanGroup) => boolean) => plan.groups.filter(matches).flatMap((set) => set.tenants);
  const changing = plan.groups.filter(isChanging);
  const removed = [...new Set(changing.flatMap((set) => set.removed))];
  const failures = plan.failures.map(({ tenant, error }) => `${tenant}: ${error}`);
  return (
    <>
      {notes}
      <Facts
        large
        facts={[
          [t.changing, tenants(isChanging).length],
          [t.unchanged, tenants((set) => !set.skipped && !isChanging(set)).length],
          [t.skipped.pinned, tenants((set) => set.skipped === "pinned").length || null],
          [t.skipped.suspended, tenants((set) => set.skipped === "suspended").length || null],
          [t.skipped.offboarding, tenants((set) => set.skipped === "offboarding").length || null],
          [t.skipped.unaffected, tenants((set) => set.skipped === "unaffected").length || null],
        ]}
      />
      <Remarks tone="bad" title={t.wouldFail(t.tenantCount(plan.failure_count))} items={failures} />
      <Losses of={plan} />
      <ul className="card entries">
        {plan.groups.map((set, index) => (
          <TenantSet key={index} {...{ group, kind, set }} />
        ))}
      </ul>
      {(changing.length > 0 || plan.failure_count === 0) && (
        <p className="muted">{changing.length > 0 ? t.untouched : t.nothingToDo}</p>
      )}
      {!kind.upgrade && plan.behind > 0 && <Notice tone="info">{t.behind(plan.behind)}</Notice>}
      {plan.onboardings > 0 && <Notice tone="info">{t.onboardings(plan.onboardings)}</Notice>}
      {plan.waves.length > 1 && (
        <Facts facts={plan.waves.map((count, index) => [t.waveNumber(index + 1), t.tenantCount(count)])} />
      )}
      {removed.length > 0 && (
        <Notice tone="warn" title={t.deletions}>
          {removed.map((app) => (
            <p key={app}>
              <code>apps/{app}/</code> {t.deletion(tenants((set) => !set.skipped && set.removed.includes(app)).length)}
            </p>
          ))}
          <p>{t.deletionHelp}</p>
        </Notice>
      )}
      <TenantDiff {...{ group, kind }} tenants={tenants((set) => !set.skipped).sort()} />
    </>
  );
}
