import { useState } from "react";
import { api } from "../api/client";
import type { Tenant } from "../api/types";
import type { Closable } from "../ui/Dialog";
import { CheckField, SelectField, TextField } from "../ui/Field";
import { useAsOpened } from "../ui/opening";
import { ChangeDialog, type Guard } from "./ChangeDialog";
import { useText } from "./text";

type Props = Closable & { tenant: Tenant; app: string; isImage: boolean; isRequired?: boolean; groupTag?: string };

export function ExceptionDialog({ tenant, app, isImage, isRequired, groupTag, close }: Props) {
  const t = useText();
  const old = useAsOpened(tenant.exceptions[app]);
  const [state, setState] = useState<string>(old?.is_use ? "on" : old?.is_use === false ? "off" : "follow");
  const [tag, setTag] = useState(old?.tag ?? "");
  const [untilPassed, setUntilPassed] = useState(old?.until_passed ?? false);
  const ownTag = (state !== "off" && tag.trim()) || undefined;
  const body = {
    is_use: state === "follow" ? undefined : state === "on",
    tag: ownTag,
    until_passed: !!ownTag && untilPassed,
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
      {!isImage && (
        <SelectField
          label={t.state}
          help={isRequired ? t.cannotBeOff : undefined}
          options={isRequired && old?.is_use !== false ? ["follow", "on"] : ["follow", "on", "off"]}
          names={t.states}
          value={state}
          onChange={(event) => setState(event.target.value)}
        />
      )}
      {state !== "off" && (groupTag ?? tenant.tags[app]) && (
        <TextField
          label={t.tag}
          help={t.tagHelp}
          value={tag}
          onChange={(event) => setTag(event.target.value)}
          placeholder={groupTag}
        />
      )}
      {ownTag && (
        <CheckField
          label={t.untilPassed}
          help={t.untilPassedHelp}
          checked={untilPassed}
          onChange={(event) => setUntilPassed(event.target.checked)}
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
