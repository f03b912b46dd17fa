import { use, useState } from "react";
import { api, body } from "../api/client";
import type { Deployment, Stage } from "../api/types";
import { usePlan } from "../plan/usePlan";
import { Dialog, type Closable } from "../ui/Dialog";
import { ChoicesField, SelectField } from "../ui/Field";
import { Notice } from "../ui/Notice";
import { OpeningContext } from "../ui/opening";
import { QueuedPlan } from "./QueuedPlan";
import { useText } from "./text";

type Props = Closable & { stage: Stage; stages: Stage[]; onSent: (deployment: Deployment) => void };

const releaseOf = (stages: Stage[], id: string) => stages.find((it) => it.app_group === id)?.released;

/** Shows the plan for one release of the source, and promotes that release and no other. */
export function PromoteDialog({ stage, stages, onSent, close }: Props) {
  const t = useText();
  const id = stage.app_group;
  const sources = stages.filter((it) => it.app_group !== id && it.released).map((it) => it.app_group);
  const choose = (from: string) => ({ from, release: releaseOf(stages, from), apps: [] as string[] });
  const [choice, setChoice] = useState(() => choose(stage.promote_from ?? sources[0] ?? ""));
  const { from, release, apps } = choice;
  const version = release?.version;
  const isOutdated = releaseOf(stages, from)?.version !== version;
  const kind = { promote: from, version, app: apps.join(",") || undefined };
  const plan = usePlan(id, kind);

  const own = stage.released?.tags;
  const differing = Object.entries(release?.tags ?? stage.promotable)
    .filter(([image, tag]) => !own || (Object.hasOwn(own, image) && own[image] !== tag))
    .map(([image]) => image);
  const params = { path: { id } };
  const promote = async () =>
    onSent(await body(api.POST("/v1/app-groups/{id}/promote", { params, body: { from, version, apps } })));

  const { moveOn } = use(OpeningContext);
  function planAgain() {
    setChoice(choose(from));
    // A refusal of the earlier release says nothing of this one.
    moveOn();
  }
  const lookAgain = (
    <button type="button" className="button" onClick={planAgain}>
      {t.lookAgain}
    </button>
  );
  return (
    <Dialog
      title={t.promoteTo(id)}
      submitLabel={version ? t.promoteVersion(from, version) : t.promote}
      submit={promote}
      blocked={!plan.isSuccess || isOutdated}
      footer={isOutdated && <Notice tone="warn" title={t.releasedSince(from)} actions={lookAgain} />}
      close={close}
      wide
    >
      <p className="muted">{t.promoteHelp(from)}</p>
      {!stage.promote_from && (
        <SelectField
          label={t.source}
          options={sources}
          value={from}
          onChange={(event) => setChoice(choose(event.target.value))}
        />
      )}
      {!stages.some((it) => it.app_group === from) && <Notice tone="warn">{t.unseenSource(from)}</Notice>}
      {differing.length > 0 && (
        <ChoicesField
          key={`${from} ${version}`}
          name="apps"
          label={t.onlyApps}
          options={[...new Set([...differing, ...apps])]}
          onTick={(app, isTicked) =>
            setChoice({ ...choice, apps: isTicked ? [...apps, app] : apps.filter((other) => other !== app) })
          }
        />
      )}
      <QueuedPlan stage={stage} kind={kind} query={plan} />
    </Dialog>
  );
}
