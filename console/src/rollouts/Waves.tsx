import { isInFlight } from "../api/queries";
import type { Rollout, Wave } from "../api/types";
import { Section } from "../ui/Page";
import { Table } from "../ui/Table";
import { Progress } from "./Progress";
import { useText } from "./text";

export function Waves({ rollout }: { rollout: Rollout }) {
  const t = useText();
  // A rollback's two waves are only an order of work, with no rules.
  if (rollout.is_rollback) return null;
  if (rollout.waves.length < 2 && !rollout.waves.some((wave) => wave.approvers || wave.metrics?.length)) return null;

  function takes({ labels = {}, planes = [], tiers = [], percent }: Wave) {
    const selectors = [
      percent && `${percent}%`,
      ...Object.entries(labels).map((label) => label.join("=")),
      planes.length > 0 && `${t.planes}: ${planes.join(", ")}`,
      tiers.length > 0 && `${t.tiers}: ${tiers.join(", ")}`,
    ];
    return selectors.filter(Boolean).join(" · ") || t.theRest;
  }

  return (
    <Section title={t.waves} help={rollout.auto_rollback ? t.rollsBackByItself : undefined}>
      <Table label={t.waves} columns={[t.wave, t.tenants, t.progress, t.failures, t.soak, t.approval]}>
        {rollout.waves.map((wave, index) => (
          <tr key={index}>
            <th scope="row">
              {t.waveNumber(index + 1)}{" "}
              {index + 1 === rollout.wave && isInFlight(rollout) && <span className="badge info">{t.now}</span>}
            </th>
            <td className="prose">{takes(wave)}</td>
            <td>
              <Progress counts={wave.counts} hasEnded={!isInFlight(rollout)} />
            </td>
            <td>{t.budget(wave.counts.failed, wave.max_failures ?? 0)}</td>
            <td>
              {wave.soak_seconds ? t.seconds(wave.soak_seconds) : "–"}
              {!!wave.metrics?.length && <small>{wave.metrics.map(({ name }) => name).join(", ")}</small>}
            </td>
            <td className="prose">
              <Approvals wave={wave} />
            </td>
          </tr>
        ))}
      </Table>
    </Section>
  );
}

/** How many must approve a wave, and who has. */
export function Approvals({ wave: { approval, approvers, approved_by } }: { wave: Rollout["waves"][number] }) {
  const t = useText();
  const needed = approvers ?? (approval ? 1 : 0);
  const parts = [needed > 1 && t.needsApprovers(needed), approved_by && t.approvedBy(approved_by)];
  return parts.filter(Boolean).join(" · ") || (needed > 0 ? t.required : "–");
}
