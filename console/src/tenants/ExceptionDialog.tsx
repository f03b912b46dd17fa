import { useState } from "react";
import { api } from "../api/client";
import type { DockerInfo, Tenant } from "../api/types";
import type { Closable } from "../ui/Dialog";
import { SelectField, TextField } from "../ui/Field";
import { useAsOpened } from "../ui/form";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";

type Props = Closable & { tenant: Tenant; app: string; listed?: DockerInfo };

export function ExceptionDialog({ tenant, app, listed, close }: Props) {
  const t = useText();
  const old = useAsOpened(tenant.exceptions[app]);
  const [state, setState] = useState<string>(old?.is_use ? "on" : old?.is_use === false ? "off" : "follow");
  const [tag, setTag] = useState(old?.tag ?? "");
  const body = {
    is_use: state === "follow" ? undefined : state === "on",
    tag: (state !== "off" && tag.trim()) || undefined,
  };
  const followsGroup = body.is_use === undefined && !body.tag;

  function send(query: Guard) {
    const params = { path: { id: tenant.id, app }, query };
    return followsGroup
      ? api.DELETE("/v1/tenants/{id}/exceptions/{app}", { params })
      : api.PUT("/v1/tenants/{id}/exceptions/{app}", { params, body });
  }

  return (
    <ChangeDialog
      title={t.exceptionFor(app)}
      submitLabel={t.apply}
      send={send}
      choices={JSON.stringify(body)}
      plansOnRequest
      blocked={followsGroup && !old}
      close={close}
    >
      <p>{t.exceptionHelp}</p>
      <SelectField
        label={t.state}
        help={listed?.is_required ? t.cannotBeOff : undefined}
        options={listed?.is_required && old?.is_use !== false ? ["follow", "on"] : ["follow", "on", "off"]}
        names={t.states}
        value={state}
        onChange={(event) => setState(event.target.value)}
      />
      {state !== "off" && (
        <TextField
          label={t.tag}
          help={t.tagHelp}
          value={tag}
          onChange={(event) => setTag(event.target.value)}
          placeholder={listed?.tag}
        />
      )}
    </ChangeDialog>
  );
}

export function ClearExceptionDialog({ tenant: { id }, app, close }: Props) {
  const t = useText();
  return (
    <ChangeDialog
      title={t.clearFor(app)}
      submitLabel={t.clear}
      send={(query) => api.DELETE("/v1/tenants/{id}/exceptions/{app}", { params: { path: { id, app }, query } })}
      close={close}
    >
      <p>{t.clearHelp}</p>
    </ChangeDialog>
  );
}
