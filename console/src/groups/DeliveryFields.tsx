import { useState } from "react";
import { useGroups } from "../api/queries";
import type { Group } from "../api/types";
import { useCan } from "../auth/session";
import { CheckField, SelectField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useText } from "./deliveryText";
import { FollowFields, readFollow } from "./FollowFields";

/** Where a group's tags come from, whether it is protected, and who hears of its rollouts. */
export function DeliveryFields({ of: group }: { of: Group }) {
  const t = useText();
  const isLocked = !useCan(group.id)("manage_protection") && !!group.protected;
  const [source, setSource] = useState(group.promote_from ?? "");
  const [savedKind = "", secret] = Object.entries<string>(group.notify ?? {})[0] ?? [];
  const [kind, setKind] = useState(savedKind);
  const others = (useGroups().data ?? []).map(({ id }) => id).filter((id) => id !== group.id);
  return (
    <>
      <SelectField
        name="promote_from"
        label={t.promoteFrom}
        help={t.promoteFromHelp}
        // The saved one may be a group that this user cannot read.
        options={[...new Set(["", group.promote_from ?? "", ...others])]}
        names={{ "": t.noSource }}
        required={false}
        disabled={isLocked}
        value={source}
        onChange={(event) => setSource(event.target.value)}
      />
      {source ? (
        <CheckField
          name="auto_promote"
          label={t.autoPromote}
          help={t.autoPromoteHelp(source)}
          defaultChecked={group.auto_promote}
        />
      ) : (
        <FollowFields of={group} />
      )}
      <CheckField
        name="protected"
        label={t.protect}
        help={t.protectHelp}
        defaultChecked={group.protected}
        disabled={isLocked}
      />
      <div className="columns">
        <SelectField
          name="notify"
          label={t.notify}
          options={["", "slack", "webhook"]}
          names={t.notifyKinds}
          required={false}
          value={kind}
          onChange={(event) => setKind(event.target.value)}
        />
        {kind && (
          <TextField
            name="notify_secret"
            field={`notify.${kind}`}
            label={t.notifySecret}
            help={t.secretHelp}
            defaultValue={secret}
            required
          />
        )}
      </div>
    </>
  );
}

export function readDelivery(form: Form) {
  const [kind, secret] = [form.text("notify"), form.text("notify_secret")];
  // A form leaves out the fields that protection has locked, and they stay as they are.
  const gates = form.has("promote_from") && {
    promote_from: form.optional("promote_from") ?? null,
    protected: form.isChecked("protected"),
  };
  return {
    ...gates,
    auto_promote: form.isChecked("auto_promote"),
    follow: readFollow(form),
    notify: kind === "slack" ? { slack: secret } : kind === "webhook" ? { webhook: secret } : null,
  };
}
