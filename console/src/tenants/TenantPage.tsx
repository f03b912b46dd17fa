import { Link } from "wouter";
import type { Tagged } from "../api/client";
import { useGroups, usePlanes, useTenant } from "../api/queries";
import type { Plane, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { standingOf } from "../fleet/standing";
import { DialogButton } from "../ui/Dialog";
import { formatLabels, formatVars } from "../ui/form";
import { Loaded, together } from "../ui/Loaded";
import { FailureNotice, Remarks } from "../ui/Notice";
import { Facts, lines, Page, Tabs } from "../ui/Page";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";
import { ForgetButton } from "../upkeep/Adoption";
import { CallOffButton } from "./CallOffButton";
import { Diagnosis } from "./Diagnosis";
import { OffboardDialog } from "./OffboardDialog";
import { PinDialog, PinNotice } from "./Pin";
import { RetryButton } from "./RetryButton";
import { TenantApps } from "./TenantApps";
import { EditTenantDialog } from "./TenantDialog";
import { TenantHistory } from "./TenantHistory";
import { TenantRollbackDialog } from "./TenantRollbackDialog";
import { useText } from "./text";

export function TenantPage({ id, tab }: { id: string; tab?: string }) {
  const t = useText();
  const query = together({ tagged: useTenant(id), planes: usePlanes(), groups: useGroups() });
  const tagged = query.data?.tagged;
  const plane = query.data?.planes.find((plane) => plane.id === tagged?.value.app_plane);
  const group = query.data?.groups.find((group) => group.id === plane?.app_group);
  const path = `/tenants/${id}`;
  return (
    <Page
      title={id}
      parent={{ href: "/tenants", label: t.fleet }}
      badge={<span role="status">{tagged && <Status value={standingOf(tagged.value, group)} />}</span>}
      help={tagged?.value.display_name}
      actions={tagged && <Actions tenant={tagged} />}
    >
      <Loaded query={query}>
        {({ tagged: { value: tenant } }) => (
          <>
            <FailureNotice of={tenant} actions={<RetryButton tenant={id} trouble={tenant} />} />
            <PinNotice pin={tenant.pin} />
            <Remarks tone="info" title={t.waitingFor} items={tenant.waiting_for} />
            <Remarks tone="warn" items={tenant.warnings} />
            <TenantFacts tenant={tenant} plane={plane} />
            <Tabs tabs={{ [path]: t.apps, [`${path}/history`]: t.history, [`${path}/diagnosis`]: t.diagnosis }} />
            {tab === "history" ? (
              <TenantHistory tenant={tenant} />
            ) : tab === "diagnosis" ? (
              <Diagnosis tenant={tenant} />
            ) : (
              <TenantApps tenant={tenant} plane={plane} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ tenant }: { tenant: Tagged<Tenant> }) {
  const t = useText();
  const can = useCan();
  if (!can("manage_tenants")) return null;
  if (tenant.value.action === "offboarding") return <CallOffButton tenant={tenant.value} />;
  return (
    <>
      <DialogButton label={t.edit} dialog={(close) => <EditTenantDialog tenant={tenant} close={close} />} />
      <DialogButton
        label={`${tenant.value.pin ? t.unpin : t.pin}…`}
        dialog={(close) => <PinDialog tenant={tenant} close={close} />}
      />
      <DialogButton
        label={`${t.rollBack}…`}
        look="risky"
        hidden={!tenant.value.rollback_to}
        dialog={(close) => <TenantRollbackDialog tenant={tenant} close={close} />}
      />
      <ForgetButton tenant={tenant} />
      <DialogButton
        label={t.offboard}
        look="risky"
        dialog={(close) => <OffboardDialog tenant={tenant} close={close} />}
      />
    </>
  );
}

function TenantFacts({ tenant, plane }: { tenant: Tenant; plane?: Plane }) {
  const t = useText();
  const { group_version: version, target_version: target, last_commit: commit } = tenant;
  const group = tenant.app_group ?? plane?.app_group;
  return (
    <Facts
      facts={[
        [t.plane, <Link href={`/planes/${tenant.app_plane}`}>{tenant.app_plane}</Link>],
        [t.group, group && <Link href={`/groups/${group}`}>{group}</Link>],
        [t.version, version ? `v${version}${target && target !== version ? ` → v${target}` : ""}` : null],
        [t.commit, commit && <code title={commit}>{commit.slice(0, 12)}</code>],
        [t.verified, tenant.status === "SUCCESS" && (tenant.verified ? t.yes : t.notVerified)],
        [t.deadline, tenant.deadline && <Time at={tenant.deadline} />],
        [t.protected, tenant.protected && t.yes],
        [t.adopted, tenant.adopted && t.yes],
        [t.namespace, tenant.adopted && tenant.namespace],
        [t.stateKey, tenant.state_key],
        [t.env, tenant.env],
        [t.labels, lines(formatLabels(tenant.labels))],
        [t.vars, lines(formatVars(tenant.vars))],
        [t.infra, lines(formatVars(tenant.infra))],
      ]}
    />
  );
}
