import type { Plan, PlanGroup } from "../api/types";
import { Notice, Remarks } from "../ui/Notice";
import { Facts } from "../ui/Page";
import { TenantDiff } from "./TenantDiff";
import { effectsOn, TenantSet } from "./TenantSet";
import { useText } from "./text";
import type { PlanKind } from "./usePlan";

const isChanging = (set: PlanGroup) => !set.skipped && effectsOn(set).length > 0;

export function PlanSummary({ group, plan, kind = {} }: { group: string; plan: Plan; kind?: PlanKind }) {
  const t = useText();
  if (plan.groups.length === 0) return <Notice tone="info">{t.noTenants}</Notice>;
  const tenants = (matches: (set: PlanGroup) => boolean) => plan.groups.filter(matches).flatMap((set) => set.tenants);
  const changing = plan.groups.filter(isChanging);
  const removed = [...new Set(changing.flatMap((set) => set.removed))];
  const failures = plan.failures.map(({ tenant, error }) => `${tenant}: ${error}`);
  const unlisted = plan.lost_edit_count - plan.lost_edits.length;
  const lostEdits = plan.lost_edits.map(({ tenant, app, files }) => `${tenant}, ${app}: \`${files.join("`, `")}\``);
  return (
    <>
      <Facts
        large
        facts={[
          [t.changing, tenants(isChanging).length],
          [t.unchanged, tenants((set) => !set.skipped && !isChanging(set)).length],
          [t.skipped.pinned, tenants((set) => set.skipped === "pinned").length || null],
          [t.skipped.offboarding, tenants((set) => set.skipped === "offboarding").length || null],
        ]}
      />
      <ul className="card entries">
        {plan.groups.map((set, index) => (
          <TenantSet key={index} set={set} />
        ))}
      </ul>
      <p className="muted">{changing.length > 0 ? t.untouched : t.nothingToDo}</p>
      {!kind.upgrade && plan.behind > 0 && <Notice tone="info">{t.behind(plan.behind)}</Notice>}
      <Remarks tone="bad" title={t.wouldFail(t.tenantCount(plan.failure_count))} items={failures} />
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
      <Remarks tone="warn" title={t.lostEdits} items={unlisted > 0 ? [...lostEdits, t.andMore(unlisted)] : lostEdits} />
      <Remarks tone="warn" title={t.unread} items={plan.unread} />
      <TenantDiff {...{ group, kind }} tenants={tenants((set) => !set.skipped).sort()} />
    </>
  );
}
