import { Link } from "wouter";
import { useCan } from "../auth/session";
import { wordFor } from "../i18n/dictionary";
import { PropagateDialog } from "../plan/PlanDialog";
import { Changes, Kind } from "../rollouts/Changes";
import { RetryButton } from "../tenants/RetryButton";
import { DialogButton } from "../ui/Dialog";
import { withoutCommands } from "../ui/explain";
import { Cause, Quoting } from "../ui/Notice";
import { PullRequestLink } from "../ui/PullRequestLink";
import { Time } from "../ui/Time";
import { Go, Item } from "./Item";
import type { Need, StageRollout } from "./needs";
import { useText } from "./text";

const MOST_NAMES = 5;

function Why({ text }: { text: string }) {
  return (
    <p className="muted">
      <Quoting text={withoutCommands(text)} />
    </p>
  );
}

export function NeedItem({ need }: { need: Need }) {
  const t = useText();
  switch (need.kind) {
    case "unreadable":
      return (
        <Item tone="bad" title={t.unreadable} action={null}>
          <Why text={need.cause} />
        </Item>
      );
    case "unchecked": {
      const action = (
        <button className="button" onClick={() => void need.retry()}>
          {t.tryAgain}
        </button>
      );
      return (
        <Item tone="bad" title={t.unchecked(need.plane)} action={action}>
          <Why text={need.cause} />
        </Item>
      );
    }
    case "plane":
      return (
        <Item
          tone="bad"
          title={t.planeFailed(need.plane.id)}
          action={<Go to={`/planes/${need.plane.id}`}>{t.seePlane}</Go>}
        >
          <Cause of={need.plane} />
        </Item>
      );
    case "tenant": {
      const { tenant } = need.failure;
      const title = <Link href={`/tenants/${tenant}`}>{t.tenantFailed(tenant)}</Link>;
      return (
        <Item tone="bad" title={title} action={<RetryButton tenant={tenant} trouble={need.failure} />}>
          <Cause of={need.failure} />
        </Item>
      );
    }
    case "moreTenants": {
      const action = <Go to={`/tenants?status=failed&plane=${need.plane}`}>{t.seeTenants}</Go>;
      return <Item tone="bad" title={t.moreFailed(need.count, need.plane)} action={action} />;
    }
    case "outage":
      return (
        <Item
          tone="warn"
          title={t.outage(need.count, need.plane)}
          action={<Go to={`/planes/${need.plane}/checks`}>{t.checkPlane}</Go>}
        >
          <Why text={need.cause} />
        </Item>
      );
    case "rollout":
      return <RolloutItem group={need.group} rollout={need.rollout} />;
    case "pullRequest": {
      const { tenants, ...request } = need.request;
      return (
        <Item tone="warn" title={t.awaitMerge(tenants.length)} action={<PullRequestLink {...request} />}>
          <Why text={tenants.slice(0, MOST_NAMES).join(", ") + (tenants.length > MOST_NAMES ? ", …" : "")} />
        </Item>
      );
    }
    case "holdup":
      return (
        <Item tone="warn" title={t.heldUp(need.group)} action={<Go to="/pipeline">{t.seePipeline}</Go>}>
          <Why text={need.cause} />
        </Item>
      );
    case "drift":
      return (
        <Item
          tone="warn"
          title={t.drifted(need.plane, need.count)}
          action={<Go to={`/planes/${need.plane}/drift`}>{t.seeDrift}</Go>}
        />
      );
    case "save":
      return <SaveItem need={need} />;
  }
}

export function RolloutItem({ group, rollout }: { group: string; rollout: StageRollout }) {
  const t = useText();
  const { id, version, status, started_by } = rollout;
  const isApproval = status === "AWAITING_APPROVAL";
  const action = (
    <Go to={`/rollouts/${id}`} isMain={isApproval}>
      {isApproval ? t.review : t.seeRollout}
    </Go>
  );
  const tone = status === "FAILED" ? "bad" : status === "RUNNING" ? "info" : "warn";
  return (
    <Item tone={tone} title={`${group} v${version} ${wordFor(t.rolloutStates, status)}`} action={action}>
      <p className="muted">
        <Kind of={rollout} /> {t.startedBy(started_by)}
      </p>
      <Changes of={rollout} most={3} />
    </Item>
  );
}

function SaveItem({ need: { group, behind, isNew } }: { need: Extract<Need, { kind: "save" }> }) {
  const t = useText();
  const { id, version, saved_by, saved_at } = group;
  const action = useCan(id)("propagate", "propagate_tags") ? (
    <DialogButton
      label={t.propagate}
      name={t.propagateGroup(id)}
      dialog={(close) => <PropagateDialog id={id} close={close} />}
    />
  ) : (
    <Go to={`/groups/${id}/plan`}>{t.seePlan}</Go>
  );
  return (
    <Item tone="info" title={isNew ? t.notPropagated(id, version) : t.notEverywhere(id, version)} action={action}>
      <p className="muted">
        {t.savedBy(saved_by)} · <Time at={saved_at} />
        {behind > 0 && (
          <>
            {" · "}
            <Link href={`/tenants?status=behind&group=${id}`}>{t.lackIt(behind)}</Link>
          </>
        )}
      </p>
    </Item>
  );
}
