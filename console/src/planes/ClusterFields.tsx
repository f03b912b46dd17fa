import type { Plane } from "../api/types";
import { useCan } from "../auth/session";
import { MoreFields, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useText } from "./text";

type Cluster = Plane["cluster"];

const OWN = ["eks_name", "context", "region", "role_arn", "destination"] as const;
const ARGOCD = [...OWN, "namespace"] as const;

export function ClusterFields({ of }: { of: Cluster }) {
  const t = useText();
  const readOnly = !useCan()("set_sources");
  const own = (name: (typeof OWN)[number]) => ({
    name,
    field: `cluster.${name}`,
    defaultValue: of?.[name] ?? "",
    readOnly,
  });
  const argocd = (name: (typeof ARGOCD)[number]) => ({
    name: `argocd.${name}`,
    field: `cluster.argocd.${name}`,
    defaultValue: of?.argocd?.[name] ?? "",
    readOnly,
  });
  return (
    <>
      <div className="columns">
        <TextField {...own("eks_name")} label={t.eksName} help={t.eksNameHelp} />
        <TextField {...own("context")} label={t.context} help={t.contextHelp} />
      </div>
      <MoreFields
        title={t.moreCluster}
        field="cluster"
        open={!!(of?.region ?? of?.role_arn ?? of?.destination ?? of?.argocd)}
      >
        <div className="columns">
          <TextField {...own("region")} label={t.region} help={t.regionHelp} />
          <TextField {...own("role_arn")} label={t.role} help={t.roleHelp} />
          <TextField {...own("destination")} label={t.destination} help={t.destinationHelp} />
          <TextField {...argocd("namespace")} label={t.argoNamespace} placeholder="argocd" />
          <TextField {...argocd("eks_name")} label={t.hubEksName} help={t.hubHelp} />
          <TextField {...argocd("context")} label={t.hubContext} help={t.contextHelp} />
          <TextField {...argocd("region")} label={t.hubRegion} />
          <TextField {...argocd("role_arn")} label={t.hubRole} />
          <TextField {...argocd("destination")} label={t.hubDestination} help={t.hubDestinationHelp} />
        </div>
      </MoreFields>
    </>
  );
}

/** A cluster that the plane's root makes has no name here, so any one field is reason to keep the rest. */
export function clusterOf(form: Form, old: Cluster): Cluster {
  const read = (names: readonly string[], prefix = "") =>
    Object.fromEntries(names.map((name) => [name, form.optional(prefix + name)]));
  const unlessEmpty = <T extends object>(fields: T) => (Object.values(fields).some(Boolean) ? fields : undefined);
  const argocd = unlessEmpty({ ...old?.argocd, ...read(ARGOCD, "argocd.") });
  return unlessEmpty({ ...old, ...read(OWN), argocd }) ?? null;
}
