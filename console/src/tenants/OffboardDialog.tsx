import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, body, ifMatch, type Tagged } from "../api/client";
import type { OffboardingPlan, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useAsOpened } from "../ui/opening";
import { Loaded } from "../ui/Loaded";
import { Notice, Remarks } from "../ui/Notice";
import { useText } from "./text";

export const useOffboardingPlan = (id: string) =>
  useQuery({
    queryKey: ["offboarding", id],
    queryFn: () => body(api.GET("/v1/tenants/{id}/offboarding", { params: { path: { id } } })),
    gcTime: 0,
  });

export function OffboardDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const can = useCan();
  const { value, etag } = useAsOpened(tenant);
  const path = { id: value.id };
  const [typed, setTyped] = useState("");
  const plan = useOffboardingPlan(value.id);
  const offboard = (form: Form) =>
    api.DELETE("/v1/tenants/{id}", {
      params: { path, header: ifMatch(etag), query: { purge: form.isChecked("purge") } },
    });

  return (
    <Dialog
      title={t.offboardTitle(value.id)}
      submitLabel={t.offboardNow}
      submit={offboard}
      blocked={!plan.data || plan.data.protected || typed !== value.id}
      close={close}
      danger
    >
      <Loaded query={plan}>
        {(plan) => (plan.protected ? <Notice tone="info">{t.isProtected}</Notice> : <OffboardingLosses plan={plan} />)}
      </Loaded>
      {plan.data?.destroys_infra && can("purge_tenants") && (
        <CheckField name="purge" label={t.purge} help={t.purgeHelp} />
      )}
      {!value.protected && (
        <TextField
          label={t.typeName(value.id)}
          value={typed}
          onChange={(event) => setTyped(event.target.value)}
          required
        />
      )}
    </Dialog>
  );
}

export function OffboardingLosses({ plan }: { plan: OffboardingPlan }) {
  const t = useText();
  const line = (what: string, details: unknown[]) =>
    [what, details.filter(Boolean).join(", ")].filter(Boolean).join(": ");
  const losses = [
    line(t.folderGoes, plan.apps),
    ...(plan.namespace ? [line(t.namespaceGoes, [plan.namespace])] : []),
    ...plan.volumes.map((volume) => line(t.volumeGoes, [volume.claim, volume.size, volume.reclaim_policy])),
    ...(plan.destroys_infra ? [line(t.infraGoes, Object.keys(plan.infra))] : []),
  ];
  return (
    <>
      <Remarks tone="warn" title={t.willGo} items={losses} />
      <Remarks tone="info" items={plan.notes} />
    </>
  );
}
