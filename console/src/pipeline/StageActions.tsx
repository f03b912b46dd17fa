import { useState } from "react";
import type { Deployment, Stage } from "../api/types";
import { useCan } from "../auth/session";
import { DialogButton } from "../ui/Dialog";
import { Notice } from "../ui/Notice";
import { DeployDialog } from "./DeployDialog";
import { PromoteDialog } from "./PromoteDialog";
import { useText } from "./text";

export function StageActions({ stage, stages }: { stage: Stage; stages: Stage[] }) {
  const t = useText();
  const id = stage.app_group;
  const can = useCan(id);
  const [sent, onSent] = useState<Deployment>();
  if (!can("set_tags") || !can("propagate", "propagate_tags")) return null;
  const hasSource = !!stage.promote_from || stages.some((other) => other.app_group !== id && other.released);
  return (
    <>
      <div className="row">
        <DialogButton
          label={`${t.promoteTo(id)}…`}
          name={t.promoteTo(id)}
          look={stage.promote_from ? "primary" : undefined}
          hidden={!hasSource}
          dialog={(close) => <PromoteDialog {...{ stage, stages, onSent, close }} />}
        />
        <DialogButton
          label={`${t.deploy}…`}
          name={t.deployTo(id)}
          dialog={(close) => <DeployDialog {...{ stage, onSent, close }} />}
        />
      </div>
      {/* Every other outcome shows on the card: as a rollout, in the queue, or as a holdup. */}
      {sent?.status === "UNNEEDED" && <Notice tone="info">{t.wasUnneeded(sent.number)}</Notice>}
    </>
  );
}
