import type { Group } from "../api/types";
import { useCan } from "../auth/session";
import { TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useText } from "./text";

type Props = { of?: Group; isMoving?: boolean; onPrefix?: (prefix: string) => void };

/** Where a group's apps come from: the template and the registry. */
export function SourceFields({ of, isMoving, onPrefix }: Props) {
  const t = useText();
  const can = useCan();
  const template = of?.template;
  return (
    <>
      <TextField
        name="url"
        field={["template", "url"]}
        label={t.templateUrl}
        defaultValue={template?.url}
        placeholder="https://git.example.com/saas/template.git"
        readOnly={!can("set_sources")}
        required
      />
      <div className="columns">
        <TextField
          name="ref"
          field={["template.ref", "ref"]}
          label={t.templateRef}
          defaultValue={template?.ref}
          placeholder={t.defaultBranch}
        />
        <TextField
          name="path"
          field={["template.path", "path"]}
          label={t.templatePath}
          defaultValue={template?.path}
          placeholder="tenants/default"
        />
      </div>
      <TextField
        name="prefix"
        field={["registry", "prefix", ...(isMoving ? ["docker_infos"] : [])]}
        label={t.prefix}
        help={of ? t.prefixMovesHelp : t.prefixHelp}
        defaultValue={of?.registry.prefix}
        placeholder="saas/dev/"
        onChange={(event) => onPrefix?.(event.target.value.trim())}
      />
    </>
  );
}

export const readSources = (form: Form) => ({
  template: { url: form.text("url"), ref: form.optional("ref"), path: form.optional("path") },
  registry: { prefix: form.text("prefix") },
});
