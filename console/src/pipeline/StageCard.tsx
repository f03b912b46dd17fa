import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Stage } from "../api/types";
import { Changes, Kind } from "../rollouts/Changes";
import { HoldNotice } from "../ui/HoldNotice";
import { Icon } from "../ui/Icon";
import { Remarks } from "../ui/Notice";
import { Status } from "../ui/Status";
import { Origin, WithdrawButton } from "./Deployments";
import { StageActions } from "./StageActions";
import { Tags } from "./Tags";
import { useText } from "./text";

export function StageCard({ stage, stages }: { stage: Stage; stages: Stage[] }) {
  const t = useText();
  const { app_group: id, promote_from, released, rollout, freeze, holdup, waiting } = stage;
  const isPromotable = Object.keys(stage.promotable).length > 0 || !!stage.promotable_commit;
  return (
    <section className="stack" aria-label={id}>
      <div>
        <div className="row">
          <h2>
            <Link href={`/groups/${id}`}>{id}</Link>
          </h2>
          {stage.protected && (
            <span className="badge">
              <Icon name="lock" />
              {t.isProtected}
            </span>
          )}
          {stage.auto_promote && <span className="badge info">{t.isAutomatic}</span>}
        </div>
        <small>{promote_from ? t.takesFrom(promote_from) : t.takesAny}</small>
      </div>
      <StageActions stage={stage} stages={stages} />
      {freeze && <HoldNotice hold={freeze} tone="warn" title={t.frozenBy(freeze.by)} />}
      {holdup && <Remarks tone="warn" title={t.holdup} items={[holdup]} />}
      {rollout && (
        <Part title={<Link href={`/rollouts/${rollout.id}`}>{t.newestRollout}</Link>}>
          <div className="row">
            <Status value={rollout.status} /> <Kind of={rollout} /> v{rollout.version}
          </div>
          <Changes of={rollout} />
        </Part>
      )}
      {waiting.map((deployment) => (
        <Part key={deployment.number} title={t.waits(deployment.number)}>
          <Tags tags={deployment.tags} commit={deployment.commit} />
          <div className="row spread">
            <Origin of={deployment} />
            <WithdrawButton group={id} deployment={deployment} />
          </div>
        </Part>
      ))}
      {promote_from && (
        <Part title={t.promotable}>
          {isPromotable ? (
            <Tags tags={stage.promotable} commit={stage.promotable_commit} from={released?.tags} />
          ) : (
            <p className="muted">{t.nothingToPromote}</p>
          )}
        </Part>
      )}
      <Part title={released ? t.released(released.version) : t.nothingReleased}>
        {released && <Tags tags={released.tags} commit={released.commit} />}
      </Part>
      <Link href={`/groups/${id}/deployments`}>{t.lastDeployments}</Link>
    </section>
  );
}

function Part({ title, children }: { title: ReactNode; children: ReactNode }) {
  return (
    <div className="stack tight">
      <h3>{title}</h3>
      {children}
    </div>
  );
}
