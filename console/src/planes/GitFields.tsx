import { useState } from "react";
import type { Plane } from "../api/types";
import { useCan } from "../auth/session";
import { CheckField, SelectField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useText } from "./text";

type Git = Plane["git"];

export const HOSTS = { github: "GitHub", gitlab: "GitLab", gitea: "Gitea" };

export function GitFields({ of }: { of?: Plane }) {
  const t = useText();
  const disabled = !useCan()("set_sources");
  const readOnly = disabled || !!of?.tenants;
  const git = of?.git;
  const [mode, setMode] = useState<string>(git?.mode ?? "push");
  return (
    <>
      <TextField
        name="url"
        field="git"
        label={t.repository}
        defaultValue={git?.url}
        placeholder="https://git.example.com/saas/tenants.git"
        help={of?.tenants ? t.renameHelp : undefined}
        required
        readOnly={disabled}
      />
      <div className="columns">
        <TextField
          name="branch"
          field="git.branch"
          label={t.branch}
          defaultValue={git?.branch}
          placeholder="main"
          readOnly={readOnly}
        />
        <TextField
          name="path"
          field="git.path"
          label={t.path}
          defaultValue={git?.path}
          placeholder="tenants"
          readOnly={readOnly}
        />
      </div>
      <SelectField
        name="mode"
        label={t.mode}
        options={Object.keys(t.modes)}
        names={t.modes}
        value={mode}
        onChange={(event) => setMode(event.target.value)}
        disabled={disabled}
      />
      {mode === "pull_request" && (
        <>
          <SelectField
            name="host"
            field="git.host"
            label={t.host}
            options={Object.keys(HOSTS)}
            names={HOSTS}
            defaultValue={git?.host ?? undefined}
            disabled={disabled}
          />
          <CheckField
            name="auto_merge"
            label={t.autoMerge}
            help={t.autoMergeHelp}
            defaultChecked={git?.auto_merge}
            disabled={disabled}
          />
          <CheckField
            name="push_rollbacks"
            label={t.pushRollbacks}
            help={t.pushRollbacksHelp}
            defaultChecked={git?.push_rollbacks}
            disabled={disabled}
          />
        </>
      )}
    </>
  );
}

export function gitOf(form: Form, old?: Git): Git {
  const git = { ...old, url: form.text("url"), branch: form.optional("branch"), path: form.optional("path") };
  if (form.text("mode") === "pull_request") {
    return {
      ...git,
      mode: "pull_request",
      host: form.text("host") as Git["host"],
      auto_merge: form.isChecked("auto_merge"),
      push_rollbacks: form.isChecked("push_rollbacks"),
    };
  }
  // Disabled fields are not in the form, and that must not read as a choice to push.
  const turnsToPush = form.has("mode") && old?.mode === "pull_request";
  return turnsToPush
    ? { ...git, mode: "push", host: undefined, auto_merge: undefined, push_rollbacks: undefined }
    : git;
}
