import { Link } from "wouter";
import { useGroups, usePlanes, useTenant } from "../api/queries";
import type { Group, Plane, Tenant } from "../api/types";
import { fleetAddress } from "../fleet/place";
import { standingOf } from "../fleet/standing";
import { FreezeNotice } from "../groups/Freeze";
import { formatLabels, formatVars } from "../ui/form";
import { Loaded, together } from "../ui/Loaded";
import { FailureNotice, Notice, Remarks } from "../ui/Notice";
import { Facts, lines, Page, Tabs } from "../ui/Page";
import { PullRequestLink } from "../ui/PullRequestLink";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";
import { DeferredNotice } from "./DeferredNotice";
import { Diagnosis } from "./Diagnosis";
import { PinNotice } from "./Pin";
import { RetryButton } from "./RetryButton";
import { SuspensionNotice } from "./Suspension";
import { TenantActions } from "./TenantActions";
import { TenantApps } from "./TenantApps";
import { TenantHistory } from "./TenantHistory";
import { useText } from "./text";
import { WindowText } from "./Window";

/** The wait for a window's opening has a notice of its own. */
const otherWaits = ({ waiting_for, deferred }: Tenant) =>
  waiting_for.filter((wait) => !deferred?.until || !wait.includes(deferred.rollout));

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
      parent={{ href: fleetAddress(), label: t.fleet }}
      badge={<span role="status">{tagged && <Status value={standingOf(tagged.value, group)} />}</span>}
      help={tagged?.value.display_name}
      actions={tagged && <TenantActions tenant={tagged} group={group} />}
    >
      <Loaded query={query}>
        {({ tagged: { value: tenant } }) => (
          <>
            <FailureNotice of={tenant} actions={<RetryButton tenant={id} trouble={tenant} />} />
            {group && <FreezeNotice group={group.id} />}
            <SuspensionNotice suspension={tenant.suspension} />
            <PinNotice pin={tenant.pin} />
            <DeferredNotice tenant={tenant} />
            {tenant.pull_request && (
              <Notice tone="info" title={t.awaitsMerge}>
                <p>
                  <PullRequestLink {...tenant.pull_request} />
                </p>
              </Notice>
            )}
            <Remarks tone="info" title={t.waitingFor} items={otherWaits(tenant)} />
            <Remarks tone="warn" items={tenant.warnings} />
            <TenantFacts tenant={tenant} plane={plane} defaultTier={group?.default_tier} />
            <Tabs
              tabs={{
                [path]: t.apps,
                [`${path}/history`]: t.history,
                [`${path}/diagnosis`]: t.diagnosis,
              }}
            />
            {tab === "history" ? (
              <TenantHistory tenant={tenant} />
            ) : tab === "diagnosis" ? (
              <Diagnosis tenant={tenant} />
            ) : (
              <TenantApps tenant={tenant} plane={plane} group={group} />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function TenantFacts({
  tenant,
  plane,
  defaultTier,
}: {
  tenant: Tenant;
  plane?: Plane;
  defaultTier: Group["default_tier"];
}) {
  const t = useText();
  const { group_version: version, target_version: target, last_commit: commit } = tenant;
  const group = tenant.app_group ?? plane?.app_group;
  return (
    <Facts
      facts={[
        [t.plane, <Link href={`/planes/${tenant.app_plane}`}>{tenant.app_plane}</Link>],
        [t.group, group && <Link href={`/groups/${group}`}>{group}</Link>],
        [t.version, version ? `v${version}${target && target !== version ? ` → v${target}` : ""}` : null],
        [t.tier, tenant.tier ?? (defaultTier && t.defaultTier(defaultTier))],
        [t.window, tenant.window && <WindowText of={tenant.window} />],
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
