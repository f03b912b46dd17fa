import { useState } from "react";
import { api, body } from "../api/client";
import { useCandidates, useGroup } from "../api/queries";
import type { Candidate, Deployment, Group, Stage } from "../api/types";
import { imageNameOf } from "../groups/appList";
import { usePlan } from "../plan/usePlan";
import { Dialog, type Closable } from "../ui/Dialog";
import { SelectField } from "../ui/Field";
import { Loaded, together } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { QueuedPlan } from "./QueuedPlan";
import { Tags } from "./Tags";
import { useText } from "./text";

type Props = Closable & { stage: Stage; onSent: (deployment: Deployment) => void };

export function DeployDialog({ stage, onSent, close }: Props) {
  const t = useText();
  const id = stage.app_group;
  const [group, candidates] = [useGroup(id), useCandidates(id)];
  const [chosen, setChosen] = useState<Record<string, string>>({});
  const tags = Object.fromEntries(Object.entries(chosen).filter(([, tag]) => tag));
  const isEmpty = Object.keys(tags).length === 0;
  const pairs = Object.entries(tags).map((pair) => pair.join("="));
  const kind = { deploy: pairs.join(",") };
  const plan = usePlan(id, kind, !isEmpty);
  // Until something is released, a deployment builds on what is saved.
  const present = stage.released?.tags ?? (group.data ? savedTags(group.data) : {});
  const deploy = async () =>
    onSent(await body(api.POST("/v1/app-groups/{id}/deployments", { params: { path: { id } }, body: { tags } })));

  const summary = (
    <Notice tone="info" title={t.willShip}>
      <Tags tags={tags} from={present} />
    </Notice>
  );
  return (
    <Dialog
      title={t.deployTo(id)}
      submitLabel={t.deploy}
      submit={deploy}
      blocked={!plan.isSuccess}
      footer={!isEmpty && summary}
      close={close}
      wide
    >
      <p className="muted">{t.deployHelp}</p>
      <Loaded query={together({ group, candidates })}>
        {({ group, candidates }) => (
          <div className="columns">
            {Object.entries(present).map(([image, tag]) => (
              <SelectField
                key={image}
                label={image}
                options={["", ...choicesOf(image, group, candidates.items)]}
                names={{ "": t.keep(tag) }}
                required={false}
                onChange={(event) => setChosen({ ...chosen, [image]: event.target.value })}
              />
            ))}
          </div>
        )}
      </Loaded>
      {!isEmpty && <QueuedPlan stage={stage} kind={kind} query={plan} />}
    </Dialog>
  );
}

const savedTags = (group: Group) =>
  Object.fromEntries(group.docker_infos.filter((it) => it.is_use).map((it) => [imageNameOf(group, it), it.tag]));

/** The registry's tags, newest first. */
function choicesOf(image: string, group: Group, candidates: Candidate[]) {
  const repositories = candidates.flatMap((candidate) => [...candidate.images, candidate]);
  const isIt = ({ repository_name }: (typeof repositories)[number]) =>
    !!repository_name && imageNameOf(group, { repository_name }) === image;
  return repositories.find(isIt)?.tags ?? [];
}
