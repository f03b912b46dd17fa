import { useState } from "react";
import type { Group, GroupInput } from "../api/types";
import { CheckField, ChoicesField, SettingsFields, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { entriesOf, imageNameOf } from "./appList";
import { DeliveryFields, readDelivery } from "./DeliveryFields";
import { GroupDialog, type GroupDialogProps } from "./GroupDialog";
import { readSources, SourceFields } from "./SourceFields";
import { useText } from "./text";
import { unsetIn } from "./unset";

const LONGEST_DEADLINE_SECONDS = 110 * 60;

/** A new prefix takes the apps along, each by its image's name. One that is off and that nothing names stays behind. */
function withAppsMoved(edited: Group, before: Group, form: Form): GroupInput {
  if (edited.registry.prefix === before.registry.prefix) return edited;
  const { tiers = {}, shared_secrets = [], follow = {} } = edited;
  const named = [...Object.values(tiers).flatMap((tier) => tier.apps), ...shared_secrets];
  const docker_infos = before.docker_infos.flatMap((info) => {
    const name = imageNameOf(before, info);
    const isNeeded = info.is_use || named.includes(info.template_dir ?? "") || Object.hasOwn(follow, name);
    const tag = form.isChecked("newest_tags") ? undefined : info.tag;
    return isNeeded ? [{ repository_name: name, tag, is_use: info.is_use }] : [];
  });
  return { ...edited, docker_infos };
}

export function GroupSettingsDialog(props: GroupDialogProps) {
  const t = useText();
  const [base] = useState(props.group);
  const [isMoving, setMoving] = useState(false);
  const folders = entriesOf(base).flatMap((entry) => entry.template_dir ?? []);

  function read(form: Form) {
    const { template, registry } = readSources(form);
    return {
      template: { ...base.template, ...template },
      registry: { ...base.registry, ...registry },
      ...form.settings(),
      ...readDelivery(form),
      pin_digests: form.isChecked("pin_digests"),
      deadline_seconds: form.number("deadline_seconds"),
      shared_secrets: form.ticked("shared_secrets"),
    };
  }

  return (
    <GroupDialog {...props} title={t.settingsOf(base.id)} read={read} complete={withAppsMoved}>
      <SourceFields of={base} isMoving={isMoving} onPrefix={(prefix) => setMoving(prefix !== base.registry.prefix)} />
      {isMoving && <CheckField name="newest_tags" label={t.newestTags} help={t.newestTagsHelp} />}
      <SettingsFields of={base} asked={unsetIn(base)} />
      <CheckField name="pin_digests" label={t.pinDigests} help={t.pinDigestsHelp} defaultChecked={base.pin_digests} />
      <DeliveryFields of={base} />
      <TextField
        name="deadline_seconds"
        label={t.deadline}
        help={t.deadlineHelp}
        type="number"
        min={1}
        max={LONGEST_DEADLINE_SECONDS}
        placeholder="2700"
        defaultValue={base.deadline_seconds ?? ""}
      />
      <ChoicesField
        name="shared_secrets"
        label={t.sharedSecrets}
        help={t.sharedSecretsHelp}
        options={folders.sort()}
        ticked={base.shared_secrets}
      />
    </GroupDialog>
  );
}
