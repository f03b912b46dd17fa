import type { Plane } from "../api/types";
import { useCan } from "../auth/session";
import { CheckField, MoreFields, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { VarsField } from "../ui/PairsField";
import { useText } from "./text";

type Provisioner = Plane["provisioner"];

const LONGEST_TIMEOUT_SECONDS = 4 * 3_600;

export function ProvisionerFields({ of }: { of: Provisioner }) {
  const t = useText();
  const disabled = !useCan()("set_sources");
  const field = (name: "tenant_root" | "plane_root" | "project" | "timeout_seconds") => ({
    name: `provisioner.${name}`,
    defaultValue: of?.[name] ?? "",
    disabled,
  });
  return (
    <MoreFields title={t.terraform} field="provisioner" open={!!of}>
      <div className="columns">
        <TextField {...field("tenant_root")} label={t.tenantRoot} help={t.tenantRootHelp} placeholder="tenant" />
        <TextField {...field("plane_root")} label={t.planeRoot} help={t.planeRootHelp} />
        <TextField {...field("project")} label={t.project} help={t.projectHelp} />
        <TextField
          {...field("timeout_seconds")}
          label={t.timeout}
          type="number"
          min={1}
          max={LONGEST_TIMEOUT_SECONDS}
          placeholder="3600"
        />
      </div>
      <VarsField
        name="provisioner.settings"
        label={t.rootSettings}
        help={t.rootSettingsHelp}
        of={of?.settings}
        disabled={disabled}
      />
      <CheckField
        name="provisioner.allow_destroy"
        label={t.allowDestroy}
        help={t.allowDestroyHelp}
        defaultChecked={of?.allow_destroy}
        disabled={disabled}
      />
    </MoreFields>
  );
}

export function provisionerOf(form: Form, old: Provisioner): Provisioner {
  if (!form.has("provisioner.tenant_root")) return old;
  const settings = form.pairs("provisioner.settings");
  const fields = {
    tenant_root: form.optional("provisioner.tenant_root"),
    plane_root: form.optional("provisioner.plane_root"),
    project: form.optional("provisioner.project"),
    timeout_seconds: form.number("provisioner.timeout_seconds"),
    allow_destroy: form.isChecked("provisioner.allow_destroy"),
  };
  const isWanted = Object.values(fields).some(Boolean) || Object.keys(settings).length > 0;
  return isWanted ? { ...old, ...fields, settings } : null;
}
