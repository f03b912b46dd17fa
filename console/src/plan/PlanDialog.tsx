import { useState } from "react";
import { useLocation } from "wouter";
import { api, body, conflictAbout } from "../api/client";
import type { Side } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { CheckField } from "../ui/Field";
import { Loaded } from "../ui/Loaded";
import { Notice, Remarks } from "../ui/Notice";
import { Warnings } from "../upkeep/TemplateChecks";
import { PlanSummary } from "./PlanSummary";
import { SideField } from "./SideField";
import { useText } from "./text";
import { usePlan } from "./usePlan";

export function PlanButtons({ group, disabled }: { group: string; disabled: boolean }) {
  const t = useText();
  const can = useCan();
  if (!can("propagate", "propagate_tags")) return null;
  const dialog = (upgrade: boolean) => (close: () => void) => <PlanDialog id={group} {...{ upgrade, close }} />;
  return (
    <>
      <DialogButton label={t.openUpgrade} hidden={!can("propagate")} disabled={disabled} dialog={dialog(true)} />
      <DialogButton label={t.open} icon="rollouts" look="primary" disabled={disabled} dialog={dialog(false)} />
    </>
  );
}

function PlanDialog({ id, upgrade, close }: Closable & { id: string; upgrade: boolean }) {
  const t = useText();
  const mayRemove = useCan()("propagate");
  const [, navigate] = useLocation();
  const [wasOutdated, setOutdated] = useState(false);
  const [ticked, setTicked] = useState<string[]>([]);
  const [take, setTake] = useState<Side>();
  const kind = upgrade ? { upgrade, take } : {};
  const plan = usePlan(id, kind);
  const confirmations = plan.data?.confirmations ?? [];

  async function propagate() {
    const input = { plan_id: plan.data!.id, confirm_removal: confirmations.length > 0 };
    try {
      const params = { path: { id } };
      const rollout = await body(
        upgrade
          ? api.POST("/v1/app-groups/{id}/upgrade", { params, body: { ...input, take } })
          : api.POST("/v1/app-groups/{id}/propagate", { params, body: input }),
      );
      navigate(`/rollouts/${rollout.id}`);
    } catch (error) {
      // A volume claim can reach a tenant's folder after the plan, with no change to the group.
      if (!conflictAbout("plan_id", error) && !conflictAbout("confirm_removal", error)) throw error;
      await plan.refetch();
      setTicked([]);
      if (!conflictAbout("plan_id", error)) throw error;
      setOutdated(true);
      return "stay-open";
    }
  }

  return (
    <Dialog
      title={upgrade ? t.upgradeTitle(id) : t.title(id)}
      submitLabel={upgrade ? t.upgrade : t.confirm(plan.data?.version)}
      submit={propagate}
      blocked={!plan.isSuccess || confirmations.some((reason) => !ticked.includes(reason))}
      close={close}
      wide
      footer={
        <>
          {wasOutdated && <Notice tone="bad">{t.outdated}</Notice>}
          {mayRemove ? (
            confirmations.map((reason) => (
              <CheckField
                key={reason}
                label={t.confirmRemoval}
                help={reason}
                checked={ticked.includes(reason)}
                onChange={({ target }) =>
                  setTicked(target.checked ? [...ticked, reason] : ticked.filter((other) => other !== reason))
                }
              />
            ))
          ) : (
            <Remarks tone="warn" title={t.errors.forbidden} items={confirmations} />
          )}
        </>
      }
    >
      {upgrade && (
        <>
          <p className="muted">{t.upgradeHelp}</p>
          <SideField side={take} onChange={setTake} />
        </>
      )}
      <Loaded query={plan}>{(plan) => <PlanSummary key={plan.id} group={id} {...{ plan, kind }} />}</Loaded>
      <Warnings group={id} warnings={plan.data?.warnings} />
    </Dialog>
  );
}
