import type { Rollout } from "../api/types";
import { useCan } from "../auth/session";
import { LoadedPlan } from "../plan/LoadedPlan";
import { Unconfirmed } from "../plan/Losses";
import { PlanSummary } from "../plan/PlanSummary";
import { usePlan } from "../plan/usePlan";
import { Dialog, type Closable } from "../ui/Dialog";
import { useAsOpened } from "../ui/opening";
import { Remarks } from "../ui/Notice";
import { Changes } from "./Changes";
import { send } from "./send";
import { useText } from "./text";

export type GoingOn = "approve" | "resume" | "retry";

/** Lets a rollout go on, after showing what it has yet to do. */
export function GoOnDialog({ command, close, ...props }: Closable & { rollout: Rollout; command: GoingOn }) {
  const t = useText();
  // An approval is of the wave that was shown, even if the page has since heard of the next.
  const rollout = useAsOpened(props.rollout);
  const { id, app_group: group, wave, waiting_for } = rollout;
  // A rotation changes no file, and a role may steer rollouts without reading tenants.
  const hasPlan = useCan(group)("read") && !rollout.is_rotation;
  const kind = { rollout: id, retry: command === "retry" || undefined };
  const plan = usePlan(group, kind, hasPlan);
  const label = command === "approve" ? t.approve(wave) : t.commands[command];
  return (
    <Dialog
      title={`${label}: ${group} v${rollout.version}`}
      submitLabel={label}
      submit={() => send(rollout, command)}
      blocked={hasPlan && !plan.isSuccess}
      close={close}
      wide
    >
      <p className="muted">{t.goOnHelp(rollout.started_by)}</p>
      {command === "approve" && waiting_for && <Remarks tone="warn" title={t.whyApproval} items={[waiting_for]} />}
      {plan.data && <Unconfirmed of={plan.data} />}
      {hasPlan ? (
        <LoadedPlan query={plan}>{(plan) => <PlanSummary {...{ group, plan, kind }} />}</LoadedPlan>
      ) : (
        <Changes of={rollout} />
      )}
    </Dialog>
  );
}
