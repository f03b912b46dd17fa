import type { Plan, PlanGroup } from "../api/types";
import { Notice, Remarks } from "../ui/Notice";
import { Facts } from "../ui/Page";
import { effectsOn } from "./Effects";
import { Gaps, Losses } from "./Losses";
import { TenantDiff } from "./TenantDiff";
import { TenantSet } from "./TenantSet";
import { useText } from "./text";
import type { PlanKind } from "./usePlan";

const isChanging = (set: PlanGroup) => !set.skipped && effectsOn(set).length > 0;

export function PlanSummary({ group, plan, kind = {} }: { group: string; plan: Plan; kind?: PlanKind }) {
  const t = useText();
  const notes = <Remarks tone="info" items={plan.notes} />;
  const { unlisted = 0, unread, failure_count } = plan;
  if (plan.groups.length + unlisted === 0)
    return (
      <>
        <Notice tone="info">{kind.rollout ? t.noneLeft : t.noTenants}</Notice>
        {notes}
      </>
    );
  const tenants = (matches: (set: PlanGroup) => boolean) => plan.groups.filter(matches).flatMap((set) => set.tenants);
  const changing = plan.groups.filter(isChanging);
  const removed = [...new Set(changing.flatMap((set) => set.removed))];
  const failures = plan.failures.map(({ tenant, error }) => `${tenant}: ${error}`);
  if (failure_count > failures.length) failures.push(t.andMore(failure_count - failures.length));
  // A tenant that would fail may show no change, and is not for that reason up to date.
  const failing = new Set(plan.failures.map(({ tenant }) => tenant));
  const unchanged = tenants((set) => !set.skipped && !isChanging(set)).filter((id) => !failing.has(id));
  const isWhole = unlisted + unread.length === 0;
  const waves = plan.waves.map((count, index): [string, string | null] => [
    t.waveNumber(index + 1),
    count > 0 || !kind.rollout ? t.tenantCount(count) : null,
  ]);
  return (
    <>
      <Gaps of={plan} />
      {notes}
      <Facts
        large
        facts={[
          [t.changing, tenants(isChanging).length + unlisted],
          [t.unchanged, unchanged.length],
          [t.skipped.pinned, tenants((set) => set.skipped === "pinned").length || null],
          [t.skipped.suspended, tenants((set) => set.skipped === "suspended").length || null],
          [t.skipped.offboarding, tenants((set) => set.skipped === "offboarding").length || null],
          [t.skipped.unaffected, tenants((set) => set.skipped === "unaffected").length || null],
        ]}
      />
      <Remarks tone="bad" title={t.wouldFail(t.tenantCount(failure_count))} items={failures} />
      <Losses of={plan} />
      <ul className="card entries">
        {plan.groups.map((set, index) => (
          <TenantSet key={index} {...{ group, kind, set }} />
        ))}
      </ul>
      {isWhole && (changing.length > 0 || failure_count === 0) && (
        <p className="muted">{changing.length > 0 ? t.untouched : t.nothingToDo}</p>
      )}
      {!kind.upgrade && !kind.rollout && plan.behind > 0 && <Notice tone="info">{t.behind(plan.behind)}</Notice>}
      {plan.onboardings > 0 && <Notice tone="info">{t.onboardings(plan.onboardings)}</Notice>}
      {waves.length > 1 && <Facts facts={waves} />}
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
