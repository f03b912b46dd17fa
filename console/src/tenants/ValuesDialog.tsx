import { useMemo, useState } from "react";
import { api, ifMatch, type Tagged } from "../api/client";
import { editsBetween, withEdits, type Difference } from "../api/differences";
import type { Group, Tenant, TenantPatch } from "../api/types";
import type { Closable } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import { useAsOpened } from "../ui/opening";
import { VarsField } from "../ui/PairsField";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";
import { TierField } from "./TierField";

/** The merge patch that makes the edits, with null for what is gone. */
function patchOf(edits: Difference[]) {
  const nulled = edits.map((edit) => ({ ...edit, after: edit.after ?? null }));
  return withEdits<TenantPatch>({}, nulled);
}

/** Changes what reaches the tenant's files, so it shows a plan first. */
export function ValuesDialog({ tenant, group, close }: Closable & { tenant: Tagged<Tenant>; group?: Group }) {
  const t = useText();
  const [old] = useState(tenant.value);
  const [tier, setTier] = useState(old.tier ?? "");
  const [env, setEnv] = useState(old.env ?? "");
  const [vars, setVars] = useState(old.vars ?? {});
  const mine = useMemo(
    () => editsBetween(old, { ...old, tier: tier || null, env: env.trim() || null, vars }),
    [old, tier, env, vars],
  );
  const { etag } = useAsOpened(tenant, { mine });
  const body = patchOf(mine);
  const send = (query: Guard) =>
    api.PATCH("/v1/tenants/{id}", { params: { path: { id: old.id }, header: ifMatch(etag), query }, body });

  return (
    <ChangeDialog
      title={t.valuesOf(old.id)}
      submitLabel={t.apply}
      send={send}
      choices={JSON.stringify([body, etag])}
      plansOnRequest
      blocked={mine.length === 0}
      close={close}
    >
      <p>{t.valuesHelp}</p>
      <TierField
        name="tier"
        group={group}
        own={old.tier}
        value={tier}
        onChange={(event) => setTier(event.target.value)}
      />
      <TextField name="env" label={t.env} value={env} onChange={(event) => setEnv(event.target.value)} />
      <VarsField name="vars" of={old.vars} onChange={setVars} />
    </ChangeDialog>
  );
}
