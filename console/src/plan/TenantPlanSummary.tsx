import type { TenantPlan } from "../api/types";
import { Cause, Notice, Remarks } from "../ui/Notice";
import { Effects, effectsOn } from "./Effects";
import { Gaps, Losses } from "./Losses";
import { useText } from "./text";

/** What one request would do to its tenant. */
export function TenantPlanSummary({ tenant, plan }: { tenant: string; plan: TenantPlan }) {
  const t = useText();
  const effects = effectsOn(plan);
  const folders = plan.removed.map((app) => `\`apps/${app}/\``);
  // With no effects, a plan that fails or could not read the files does not know that nothing changes.
  const isKnown = effects.length > 0 || (!plan.error && plan.unread.length === 0);
  return (
    <>
      <Gaps of={plan} />
      {isKnown && (
        <ul className="card entries" aria-label={t.planOf(tenant)}>
          <li className="stack tight">
            <Effects effects={effects} label={(effect) => t.ownEffects[effect]} none={t.unchanged} />
            {plan.to && <p className="muted">{t.endsAt(plan.to.group, plan.to.version)}</p>}
          </li>
        </ul>
      )}
      <Remarks tone="info" items={plan.notes} />
      {plan.error && (
        <Notice tone="bad" title={t.wouldFail(tenant)}>
          <Cause of={plan} />
        </Notice>
      )}
      <Losses of={plan} />
      {folders.length > 0 && <Remarks tone="warn" title={t.deletions} items={[folders.join(", "), t.deletionHelp]} />}
    </>
  );
}
