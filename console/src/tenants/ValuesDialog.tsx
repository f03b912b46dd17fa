import { useState } from "react";
import { api, ifMatch, type Tagged } from "../api/client";
import type { Group, Tenant } from "../api/types";
import type { Closable } from "../ui/Dialog";
import { PairsField, TextField } from "../ui/Field";
import { formatVars, parseVars, useAsOpened } from "../ui/form";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";
import { TierField } from "./TierField";

type Values = Record<string, unknown>;

/** The merge patch between them: only what differs, with null for what is gone. */
function patchOf<T extends Values>(before: T, after: T) {
  const keys = Object.keys({ ...before, ...after });
  const changed = keys.filter((key) => JSON.stringify(before[key]) !== JSON.stringify(after[key]));
  return Object.fromEntries(changed.map((key) => [key, after[key] ?? null])) as Partial<T>;
}

/** Changes what reaches the tenant's files, so it shows a plan first. */
export function ValuesDialog({ tenant, group, close }: Closable & { tenant: Tagged<Tenant>; group?: Group }) {
  const t = useText();
  const { value: old, etag } = useAsOpened(tenant);
  const [tier, setTier] = useState(old.tier ?? "");
  const [env, setEnv] = useState(old.env ?? "");
  const [vars, setVars] = useState(formatVars(old.vars));
  const fields = patchOf(
    { tier: old.tier ?? null, env: old.env ?? null },
    { tier: tier || null, env: env.trim() || null },
  );
  const body = { ...fields, vars: patchOf(old.vars ?? {}, parseVars(vars)) };
  const send = (query: Guard) =>
    api.PATCH("/v1/tenants/{id}", { params: { path: { id: old.id }, header: ifMatch(etag), query }, body });

  return (
    <ChangeDialog
      title={t.valuesOf(old.id)}
      submitLabel={t.apply}
      send={send}
      choices={JSON.stringify(body)}
      plansOnRequest
      blocked={Object.keys({ ...fields, ...body.vars }).length === 0}
      close={close}
    >
      <p>{t.valuesHelp}</p>
      <TierField group={group} own={old.tier} value={tier} onChange={(event) => setTier(event.target.value)} />
      <TextField label={t.env} value={env} onChange={(event) => setEnv(event.target.value)} />
      <PairsField label={t.vars} help={t.varsHelp} value={vars} onChange={(event) => setVars(event.target.value)} />
    </ChangeDialog>
  );
}
