import type { UseMutationResult } from "@tanstack/react-query";
import type { Command, Rollout } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton } from "../ui/Dialog";
import { GoOnDialog, type GoingOn } from "./GoOnDialog";
import { Progress } from "./Progress";
import { RollbackDialog } from "./RollbackDialog";
import { send } from "./send";
import { useText } from "./text";

type Props = { rollout: Rollout; pause: UseMutationResult<unknown, Error, void> };

const GOING_ON: GoingOn[] = ["approve", "resume", "retry"];

/** The page owns `pause`, to show a refusal under its header. Only it acts at once: it changes no tenant. */
export function Steering({ rollout, pause }: Props) {
  const t = useText();
  const can = useCan(rollout.app_group);
  const offers = (command: Command) =>
    rollout.commands.includes(command) && can(command === "approve" ? "approve_rollouts" : "propagate");
  const labels = { ...t.commands, approve: t.approve(rollout.wave) };
  return (
    <>
      {GOING_ON.map((command) => (
        <DialogButton
          key={command}
          label={`${labels[command]}…`}
          look={command === "approve" ? "primary" : undefined}
          hidden={!offers(command)}
          dialog={(close) => <GoOnDialog {...{ rollout, command, close }} />}
        />
      ))}
      {offers("pause") && (
        <button className="button" aria-disabled={pause.isPending || undefined} onClick={() => pause.mutate()}>
          {labels.pause}
        </button>
      )}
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
            <Progress counts={rollout.counts} hasEnded={false} />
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
