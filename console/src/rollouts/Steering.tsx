import type { UseMutationResult } from "@tanstack/react-query";
import type { Command, Rollout } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton } from "../ui/Dialog";
import { RollbackDialog } from "./RollbackDialog";
import { send } from "./send";
import { useText } from "./text";

type Props = { rollout: Rollout; steer: UseMutationResult<unknown, Error, Command> };

/** The page owns `steer`, to show a refusal under its header. */
export function Steering({ rollout, steer }: Props) {
  const t = useText();
  const can = useCan(rollout.app_group);
  const offers = (command: Command) =>
    rollout.commands.includes(command) && can(command === "approve" ? "approve_rollouts" : "propagate");
  const labels = { ...t.commands, approve: t.approve(rollout.wave) };
  return (
    <>
      {(["approve", "resume", "retry", "pause"] as const).filter(offers).map((command) => (
        <button
          key={command}
          className={`button ${command === "approve" ? "primary" : ""}`}
          aria-disabled={steer.isPending || undefined}
          onClick={() => !steer.isPending && steer.mutate(command)}
        >
          {labels[command]}
        </button>
      ))}
      <DialogButton
        label={`${t.cancelRollout}…`}
        look="risky"
        hidden={!offers("cancel")}
        dialog={(close) => (
          <Dialog
            title={t.cancelTitle}
            submitLabel={t.cancelRollout}
            closeLabel={t.keepRollout}
            submit={() => send(rollout, "cancel")}
            close={close}
            danger
          >
            <p>{t.cancelHelp}</p>
          </Dialog>
        )}
      />
      <DialogButton
        label={`${t.rollBack}…`}
        look="risky"
        hidden={!rollout.can_roll_back || !can("propagate")}
        dialog={(close) => <RollbackDialog group={rollout.app_group} rollout={rollout.id} close={close} />}
      />
    </>
  );
}
