import { useState } from "react";
import { api, body } from "../api/client";
import type { Side } from "../api/types";
import { useCan } from "../auth/session";
import { DialogButton, type Closable } from "../ui/Dialog";
import { LaunchDialog } from "./LaunchDialog";
import { SideField } from "./SideField";
import { useText } from "./text";

export function PlanButtons({ group, disabled }: { group: string; disabled: boolean }) {
  const t = useText();
  const can = useCan(group);
  if (!can("propagate", "propagate_tags")) return null;
  return (
    <>
      <DialogButton
        label={t.openUpgrade}
        hidden={!can("propagate")}
        disabled={disabled}
        dialog={(close) => <UpgradeDialog id={group} close={close} />}
      />
      <DialogButton
        label={t.open}
        icon="rollouts"
        look="primary"
        disabled={disabled}
        dialog={(close) => <PropagateDialog id={group} close={close} />}
      />
    </>
  );
}

export function PropagateDialog({ id, close }: Closable & { id: string }) {
  const t = useText();
  return (
    <LaunchDialog
      group={id}
      kind={{}}
      title={t.title(id)}
      submitLabel={(plan) => t.confirm(plan?.version)}
      start={(agreement, query) =>
        body(api.POST("/v1/app-groups/{id}/propagate", { params: { path: { id }, query }, body: agreement }))
      }
      close={close}
    />
  );
}

export function UpgradeDialog({ id, close }: Closable & { id: string }) {
  const t = useText();
  const [take, setTake] = useState<Side>();
  return (
    <LaunchDialog
      group={id}
      kind={{ upgrade: true, take }}
      title={t.upgradeTitle(id)}
      submitLabel={() => t.upgrade}
      start={(agreement, query) =>
        body(api.POST("/v1/app-groups/{id}/upgrade", { params: { path: { id }, query }, body: { ...agreement, take } }))
      }
      close={close}
    >
      <p className="muted">{t.upgradeHelp}</p>
      <SideField side={take} onChange={setTake} />
    </LaunchDialog>
  );
}
