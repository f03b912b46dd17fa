import { useState } from "react";
import { api, ifMatch, type Tagged } from "../api/client";
import type { Side, Tenant } from "../api/types";
import { SideField } from "../plan/SideField";
import type { Closable } from "../ui/Dialog";
import { useAsOpened } from "../ui/form";
import { Notice } from "../ui/Notice";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";

export function TenantRollbackDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { value, etag } = useAsOpened(tenant);
  const [take, setTake] = useState<Side>();
  const { group, version } = value.rollback_to!;
  const params = { path: { id: value.id }, header: ifMatch(etag) };
  const send = (query: Guard) =>
    api.POST("/v1/tenants/{id}/rollback", { params: { ...params, query }, body: { take } });
  return (
    <ChangeDialog title={t.rollBackTitle(value.id)} submitLabel={t.rollBack} choices={take} {...{ send, close }} danger>
      <p>{t.goesBackTo(group, version)}</p>
      <Notice tone="warn">{t.volumesStayLost}</Notice>
      <SideField side={take} onChange={setTake} isRollback />
    </ChangeDialog>
  );
}
