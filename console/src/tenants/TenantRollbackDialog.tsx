import { useState } from "react";
import { api, ifMatch, type Tagged } from "../api/client";
import type { Side, Tenant } from "../api/types";
import { SideField } from "../plan/SideField";
import { versionsBefore } from "../rollouts/versions";
import type { Closable } from "../ui/Dialog";
import { SelectField } from "../ui/Field";
import { useAsOpened } from "../ui/opening";
import { Notice } from "../ui/Notice";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";

export function TenantRollbackDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { value, etag } = useAsOpened(tenant);
  const [take, setTake] = useState<Side>();
  const [named, setNamed] = useState<number>();
  const { options: earlier, names } = versionsBefore(value.target_version ?? undefined);
  const { rollback_to: before } = value;
  const version = named ?? (before ? undefined : Number(earlier[0]));
  const params = { path: { id: value.id }, header: ifMatch(etag) };
  const send = (query: Guard) =>
    api.POST("/v1/tenants/{id}/rollback", { params: { ...params, query }, body: { take, version } });
  return (
    <ChangeDialog
      title={t.rollBackTitle(value.id)}
      submitLabel={t.rollBack}
      choices={`${take} ${version}`}
      {...{ send, close }}
      danger
    >
      <p>{t.rollBackHelp}</p>
      <SelectField
        label={t.backTo}
        options={before ? ["", ...earlier] : earlier}
        names={{ ...names, "": before ? t.beforeLastChange(before.group, before.version) : "" }}
        required={false}
        value={version ?? ""}
        onChange={({ target }) => setNamed(Number(target.value) || undefined)}
      />
      <Notice tone="warn">{t.volumesStayLost}</Notice>
      <SideField side={take} onChange={setTake} isRollback />
    </ChangeDialog>
  );
}
