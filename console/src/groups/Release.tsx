// Which of a group's versions its tenants have.
import { Link } from "wouter";
import { isInFlight } from "../api/queries";
import type { Group, Stage } from "../api/types";
import { usePipeline } from "../pipeline/usePipeline";
import { Notice } from "../ui/Notice";
import { useText } from "./text";

const TONES = { released: "good", rolling: "info", stopped: "warn", unpropagated: "warn", needsNone: "" };

const useStage = (group: Group) => usePipeline().data?.stages.find((stage) => stage.app_group === group.id);

/** Nothing for a version that a later one has replaced, or while the group has no tenant. */
function standingOf(version: number, group: Group, { released, rollout }: Stage): keyof typeof TONES | undefined {
  if (!released) return undefined;
  const open = rollout && !["SUCCESS", "ROLLED_BACK", "SUPERSEDED"].includes(rollout.status) ? rollout : undefined;
  if (version === open?.version) return isInFlight(open) ? "rolling" : "stopped";
  if (version === released.version) return "released";
  const sent = Math.max(released.version, open?.version ?? 0);
  if (version <= sent) return undefined;
  return (group.unchanged_since ?? group.version) > sent ? "unpropagated" : "needsNone";
}

export function VersionStanding({ group, version = group.version }: { group: Group; version?: number }) {
  const t = useText();
  const stage = useStage(group);
  const standing = stage && standingOf(version, group, stage);
  return standing && <span className={`badge dotted ${TONES[standing]}`}>{t.standings[standing]}</span>;
}

export function ReleasedVersion({ group }: { group: Group }) {
  const version = useStage(group)?.released?.version;
  return version ? `v${version}` : "–";
}

/** Says so while the saved version is not the one that is rolled out. */
export function ReleaseNotice({ group }: { group: Group }) {
  const t = useText();
  const stage = useStage(group);
  const standing = stage && standingOf(group.version, group, stage);
  if (!stage?.released || !standing || standing === "released") return null;
  const [href, label] =
    standing === "rolling" || standing === "stopped"
      ? [`/rollouts/${stage.rollout?.id}`, t.seeRollout]
      : [`/groups/${group.id}/plan`, t.seePlan];
  const action = standing !== "needsNone" && (
    <Link href={href} className="button">
      {label}
    </Link>
  );
  return (
    <Notice
      tone={TONES[standing] === "warn" ? "warn" : "info"}
      title={t.releasedIs(stage.released.version)}
      actions={action}
    >
      <p>{t.whyNotReleased[standing](group.version)}</p>
    </Notice>
  );
}
