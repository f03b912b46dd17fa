import { useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import { pollFor } from "../api/queries";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { HoldNotice } from "../ui/HoldNotice";
import { useAsOpened } from "../ui/opening";
import { useText } from "./text";

const useFreeze = (id: string) =>
  useQuery({
    queryKey: ["freeze", id],
    queryFn: () => body(api.GET("/v1/app-groups/{id}/freeze", { params: { path: { id } } })),
    refetchInterval: pollFor(),
  });

export function FreezeNotice({ group }: { group: string }) {
  const t = useText();
  const hold = useFreeze(group).data;
  return hold && <HoldNotice hold={hold} tone="warn" title={t.frozenBy(group, hold.by)} help={t.freezeHelp} />;
}

export function FreezeButton({ group }: { group: string }) {
  const t = useText();
  const can = useCan(group);
  const { data: hold, isPending } = useFreeze(group);
  return (
    <DialogButton
      label={`${hold ? t.thaw : t.freeze}…`}
      hidden={!can("propagate")}
      disabled={isPending}
      dialog={(close) => <FreezeDialog id={group} isFrozen={!!hold} close={close} />}
    />
  );
}

/** Freezes the group, or thaws one that was frozen when it opened. */
function FreezeDialog({ id, isFrozen, close }: Closable & { id: string; isFrozen: boolean }) {
  const t = useText();
  const params = { path: { id } };
  const thaw = () => api.DELETE("/v1/app-groups/{id}/freeze", { params });
  const freeze = (form: Form) =>
    api.PUT("/v1/app-groups/{id}/freeze", { params, body: { reason: form.text("reason") } });
  return useAsOpened(isFrozen) ? (
    <Dialog title={t.thawTitle(id)} submitLabel={t.thaw} submit={thaw} close={close}>
      <p>{t.thawHelp}</p>
    </Dialog>
  ) : (
    <Dialog title={t.freezeTitle(id)} submitLabel={t.freeze} submit={freeze} close={close}>
      <p>{t.freezeHelp}</p>
      <TextField name="reason" label={t.reason} required />
    </Dialog>
  );
}
