import type { Group } from "../api/types";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField, SettingsFields } from "../ui/Field";
import { useAsOpened, type Form } from "../ui/form";
import { DeliveryFields, readDelivery } from "./DeliveryFields";
import { saveGroup } from "./saveGroup";
import { readSources, SourceFields } from "./SourceFields";
import { useText } from "./text";

type Props = Closable & { group: Group; onSaved: (version: number) => void };

export function GroupSettingsDialog({ group, onSaved, close }: Props) {
  const t = useText();
  const base = useAsOpened(group);

  async function save(form: Form) {
    const { template, registry } = readSources(form);
    const sources = { template: { ...base.template, ...template }, registry: { ...base.registry, ...registry } };
    const pin_digests = form.isChecked("pin_digests");
    onSaved(await saveGroup(base, { ...sources, ...form.settings(), ...readDelivery(form), pin_digests }));
  }

  return (
    <Dialog title={t.settingsOf(base.id)} submitLabel={t.save} submit={save} close={close}>
      <SourceFields of={base} />
      <SettingsFields of={base} />
      <CheckField name="pin_digests" label={t.pinDigests} help={t.pinDigestsHelp} defaultChecked={base.pin_digests} />
      <DeliveryFields of={base} />
      <p className="muted">{t.saveHelp(base.template.ref)}</p>
    </Dialog>
  );
}
