import type { Rollout } from "../api/types";
import { useCan } from "../auth/session";
import { PropagateDialog, UpgradeDialog } from "../plan/PlanDialog";
import { DialogButton } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { RollbackDialog } from "./RollbackDialog";
import { useText } from "./text";

/** A cancelled rollout cannot be resumed, so the way on is a new one that does the same. */
export function WayOn({ rollout }: { rollout: Rollout }) {
  const t = useText();
  const { app_group: group, counts, rollback_to, rollback_app } = rollout;
  const can = useCan(group);
  if (rollout.status !== "CANCELLED" || rollout.is_rotation) return null;

  function dialog(close: () => void) {
    if (rollback_to)
      return <RollbackDialog {...{ group, close }} version={rollback_to} app={rollback_app ?? undefined} />;
    return rollout.is_upgrade ? (
      <UpgradeDialog id={group} close={close} />
    ) : (
      <PropagateDialog id={group} close={close} />
    );
  }
  const label = rollback_to ? t.finishRollback : rollout.is_upgrade ? t.upgradeAgain : t.propagateAgain;
  // A rollback with no version undoes a plane's move, and only each tenant's own rollback can finish that.
  const isPerTenant = rollout.is_rollback && !rollback_to;
  const isOffered = rollout.is_newest && !isPerTenant && can("propagate");
  const actions = <DialogButton label={`${label}…`} look="primary" hidden={!isOffered} dialog={dialog} />;
  return (
    <Notice tone={rollout.is_newest ? "warn" : "info"} title={t.cancelledWith(counts.waiting)} actions={actions}>
      {counts.pending > 0 && <p>{t.stillFinishing(counts.pending)}</p>}
      <p>{!rollout.is_newest ? t.laterRollout : isPerTenant ? t.finishOneByOne : t.eachKeeps}</p>
    </Notice>
  );
}
