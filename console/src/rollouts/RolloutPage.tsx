import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { useWrite } from "../api/cache";
import { api, body } from "../api/client";
import { BUSY_POLL_MS, isInFlight, pollFor } from "../api/queries";
import type { Rollout } from "../api/types";
import { Loaded } from "../ui/Loaded";
import { ErrorNotice, FailureNotice, Notice, Remarks } from "../ui/Notice";
import { Facts, Page } from "../ui/Page";
import { PullRequestLink } from "../ui/PullRequestLink";
import { Status } from "../ui/Status";
import { Time } from "../ui/Time";
import { Changes } from "./Changes";
import { Progress } from "./Progress";
import { isMoving, RolloutTenants } from "./RolloutTenants";
import { send } from "./send";
import { Steering } from "./Steering";
import { useText } from "./text";
import { Approvals, Waves } from "./Waves";
import { WayOn } from "./WayOn";

export function RolloutPage({ id }: { id: string }) {
  const t = useText();
  const query = useQuery({
    queryKey: ["rollout", id],
    queryFn: () => body(api.GET("/v1/rollouts/{id}", { params: { path: { id } } })),
    refetchInterval: ({ state: { data } }) => (data && isMoving(data) ? BUSY_POLL_MS : pollFor(data)),
  });
  const { data } = query;
  const pause = useWrite(() => send(data!, "pause"));
  return (
    <Page
      title={data ? t.title(data.app_group, data.version) : t.rollout}
      parent={{ href: "/rollouts", label: t.rollouts }}
      badge={<span role="status">{data && <Status value={data.status} />}</span>}
      help={data && <Origin rollout={data} />}
      actions={data && <Steering rollout={data} pause={pause} />}
    >
      <Loaded query={query}>
        {(rollout) => (
          <>
            <ErrorNotice error={pause.error} />
            <FailureNotice of={rollout} />
            <WayOn rollout={rollout} />
            <Circumstances rollout={rollout} />
            <Facts
              facts={[
                [t.changes, <Changes of={rollout} />],
                [t.startedBy, rollout.started_by],
                [t.approvers, rollout.approved_by.join(", ")],
              ]}
            />
            <Progress counts={rollout.counts} hasEnded={!isInFlight(rollout)} />
            <Tally rollout={rollout} />
            <Waves rollout={rollout} />
            <RolloutTenants rollout={rollout} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Origin({ rollout }: { rollout: Rollout }) {
  const t = useText();
  return (
    <>
      {t.group} <Link href={`/groups/${rollout.app_group}`}>{rollout.app_group}</Link> · {t.started}{" "}
      <Time at={rollout.started_at} />
      {rollout.ended_at && (
        <>
          {" "}
          · {t.ended} <Time at={rollout.ended_at} />
        </>
      )}
    </>
  );
}

function Circumstances({ rollout }: { rollout: Rollout }) {
  const t = useText();
  const { is_rollback, rollback_of, rolled_back_by, soak_until, waiting_for } = rollout;
  const awaitsApproval = rollout.status === "AWAITING_APPROVAL";
  const wave = rollout.waves[rollout.wave - 1];
  const linkTo = (id: string, label: string) => (
    <Link href={`/rollouts/${id}`} className="button">
      {label}
    </Link>
  );
  return (
    <>
      {waiting_for && (
        <Remarks
          tone="warn"
          title={soak_until && !awaitsApproval ? t.metricsUnread : t.whyApproval}
          items={[waiting_for]}
        />
      )}
      {awaitsApproval && wave?.approved_by && (
        <Notice tone="warn" title={t.stillAwaits(rollout.wave)}>
          <p>
            <Approvals wave={wave} />
          </p>
        </Notice>
      )}
      {!!rollout.pull_requests?.length && (
        <Notice tone="info" title={t.awaitsMerge}>
          {rollout.pull_requests.map((url) => (
            <p key={url}>
              <PullRequestLink url={url} />
            </p>
          ))}
        </Notice>
      )}
      {rollout.is_deployment && <Notice tone="info" title={t.isDeployment} />}
      {is_rollback && (
        <Notice tone="info" title={t.isRollback} actions={rollback_of && linkTo(rollback_of, t.seeUndone)} />
      )}
      {rolled_back_by && <Notice tone="warn" title={t.hasRollback} actions={linkTo(rolled_back_by, t.seeRollback)} />}
      {rollout.is_upgrade && <Notice tone="info" title={t.isUpgrade} />}
      {rollout.is_rotation && (
        <Notice tone="info" title={t.isRotation}>
          <p>{t.rotationHelp}</p>
        </Notice>
      )}
      {rollout.behind > 0 && <Notice tone="info">{t.behind(rollout.behind)}</Notice>}
      {soak_until && (
        <Notice tone="info" title={t.soaking}>
          <p>
            {t.soakEnds}: <Time at={soak_until} />
          </p>
        </Notice>
      )}
      <Remarks tone="info" items={rollout.notes} />
    </>
  );
}

function Tally({ rollout }: { rollout: Rollout }) {
  const { statuses, untouched } = useText();
  const { counts } = rollout;
  return (
    <Facts
      large
      facts={[
        [statuses.SUCCEEDED, counts.succeeded],
        [statuses.FAILED, counts.failed],
        [statuses.PENDING, counts.pending],
        [isInFlight(rollout) ? statuses.WAITING : untouched, counts.waiting || null],
        [statuses.PINNED, counts.pinned || null],
        [statuses.SUSPENDED, counts.suspended || null],
        [statuses.DEFERRED, counts.deferred || null],
        [statuses.SKIPPED, counts.skipped || null],
        [statuses.SUPERSEDED, counts.superseded || null],
      ]}
    />
  );
}
