import { Link } from "wouter";
import { useWrite } from "../api/cache";
import { api } from "../api/client";
import { usePlane } from "../api/queries";
import type { Plane } from "../api/types";
import { useCan } from "../auth/session";
import { appRows, entriesOf } from "../groups/appList";
import { AppTable } from "../groups/AppTable";
import { wordFor } from "../i18n/dictionary";
import { DialogButton } from "../ui/Dialog";
import { formatVars } from "../ui/form";
import { Loaded } from "../ui/Loaded";
import { ErrorNotice, FailureNotice, Remarks } from "../ui/Notice";
import { Facts, lines, Page, Section, Tabs } from "../ui/Page";
import { Status } from "../ui/Status";
import { Adoption } from "../upkeep/Adoption";
import { Drift } from "../upkeep/Drift";
import { Bootstrap } from "./Bootstrap";
import { Checks } from "./Checks";
import { HOSTS } from "./GitFields";
import { DeletePlaneDialog, PlaneDialog } from "./PlaneDialog";
import { useText } from "./text";

export function PlanePage({ id, tab }: { id: string; tab?: string }) {
  const t = useText();
  const query = usePlane(id);
  const { data } = query;
  const canManage = useCan()("manage_planes");
  const retry = useWrite(() => api.POST("/v1/app-planes/{id}/retry", { params: { path: { id } } }));
  const retryButton = canManage && (
    <button className="button" disabled={retry.isPending} onClick={() => retry.mutate()}>
      {t.retry}
    </button>
  );
  return (
    <Page
      title={id}
      parent={{ href: "/planes", label: t.planes }}
      badge={<span role="status">{data && <Status value={data.value.status} />}</span>}
      actions={
        canManage &&
        // A deletion that has failed may need its provisioner mended.
        data &&
        (data.value.action === "onboarding" || data.value.status === "FAILED") && (
          <>
            <DialogButton label={t.edit} dialog={(close) => <PlaneDialog plane={data} close={close} />} />
            <DialogButton
              label={`${t.delete}…`}
              look="risky"
              hidden={data.value.tenants > 0}
              dialog={(close) => <DeletePlaneDialog plane={data} close={close} />}
            />
          </>
        )
      }
    >
      <Loaded query={query}>
        {({ value: plane }) => (
          <>
            <FailureNotice of={plane} actions={retryButton} />
            <ErrorNotice error={retry.error} />
            <PlaneFacts plane={plane} />
            <Remarks tone="info" items={plane.notes} />
            <Tabs
              tabs={{
                [`/planes/${id}`]: t.apps,
                [`/planes/${id}/checks`]: t.checks,
                [`/planes/${id}/bootstrap`]: t.bootstrap,
                [`/planes/${id}/drift`]: t.drift,
                [`/planes/${id}/adoption`]: t.adoption,
              }}
            />
            {tab === "checks" ? (
              <Checks plane={id} />
            ) : tab === "bootstrap" ? (
              <Bootstrap plane={id} />
            ) : tab === "drift" ? (
              <Drift plane={id} />
            ) : tab === "adoption" ? (
              <Adoption plane={id} />
            ) : (
              !!plane.group_version && (
                <Section title={t.presentList(plane.app_group, plane.group_version)} help={t.presentListHelp}>
                  <AppTable rows={appRows(entriesOf(plane), [], {})} />
                </Section>
              )
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function PlaneFacts({ plane }: { plane: Plane }) {
  const t = useText();
  const { git, cluster } = plane;
  const argocd = cluster?.argocd;
  const isReviewed = git.mode === "pull_request";
  return (
    <Facts
      facts={[
        [t.group, <Link href={`/groups/${plane.app_group}`}>{plane.app_group}</Link>],
        [t.tenants, <Link href={`/tenants?plane=${plane.id}`}>{plane.tenants}</Link>],
        [t.repository, lines(git.url)],
        [t.branch, git.branch],
        [t.path, git.path],
        [t.mode, wordFor(t.modes, git.mode ?? "push")],
        [t.host, isReviewed && git.host && wordFor(HOSTS, git.host)],
        [t.autoMerge, isReviewed && (git.auto_merge ? t.yes : t.no)],
        [t.pushRollbacks, isReviewed && (git.push_rollbacks ? t.yes : t.no)],
        [t.webhook, isReviewed && lines(`${location.origin}/v1/app-planes/${plane.id}/webhook`)],
        [t.cluster, cluster?.eks_name ?? cluster?.context],
        [t.region, cluster?.region],
        [t.role, lines(cluster?.role_arn ?? "")],
        [t.destination, lines(cluster?.destination ?? "")],
        [t.argoNamespace, argocd?.namespace],
        [t.hub, argocd?.eks_name ?? argocd?.context],
        [t.hubRegion, argocd?.region],
        [t.hubRole, lines(argocd?.role_arn ?? "")],
        [t.hubDestination, lines(argocd?.destination ?? "")],
        [t.tenantRoot, lines(plane.provisioner?.tenant_root ?? "")],
        [t.planeRoot, lines(plane.provisioner?.plane_root ?? "")],
        [t.leftovers, plane.leftovers?.length],
        [t.env, plane.env],
        [t.vars, lines(formatVars(plane.vars))],
        [t.infra, lines(formatVars(plane.infra))],
      ]}
    />
  );
}
