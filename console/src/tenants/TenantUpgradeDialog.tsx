import { useState } from "react";
import { api, ifMatch, type Tagged } from "../api/client";
import type { Side, Tenant } from "../api/types";
import { SideField } from "../plan/SideField";
import type { Closable } from "../ui/Dialog";
import { useAsOpened } from "../ui/opening";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";

export function TenantUpgradeDialog({ tenant, close }: Closable & { tenant: Tagged<Tenant> }) {
  const t = useText();
  const { value, etag } = useAsOpened(tenant);
  const [take, setTake] = useState<Side>();
  const params = { path: { id: value.id }, header: ifMatch(etag) };
  const send = (query: Guard) =>
    api.POST("/v1/tenants/{id}/upgrade", { params: { ...params, query: { ...query, take } } });
  return (
    <ChangeDialog title={t.upgradeTitle(value.id)} submitLabel={t.upgrade} choices={take} {...{ send, close }}>
      <p>{t.upgradeHelp}</p>
      <SideField side={take} onChange={setTake} />
    </ChangeDialog>
  );
}
