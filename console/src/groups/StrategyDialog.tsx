import { useState } from "react";
import type { Wave } from "../api/types";
import { CheckField, ChoicesField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { LabelsField } from "../ui/PairsField";
import { AddRow, RowCard } from "../ui/Rows";
import { useRows } from "../ui/useRows";
import { GroupDialog, type GroupDialogProps } from "./GroupDialog";
import { MetricFields, PrometheusFields, readMetrics, readPrometheus } from "./MetricFields";
import { useText } from "./text";

const LONGEST_SOAK_SECONDS = 30 * 24 * 3_600;
const MOST_FAILURES = 1_000_000;
const MOST_APPROVERS = 10;

const pathOf = (index: number) => `strategy.waves[${index}]`;

export function StrategyDialog(props: GroupDialogProps) {
  const t = useText();
  const [{ id, strategy, tiers = {} }] = useState(props.group);
  const { rows: waves, add, remove } = useRows<Wave>(strategy?.waves);

  function read(form: Form) {
    const auto_rollback = form.isChecked("auto_rollback");
    const edited = waves.map(({ key, value }) => readWave(form, key, value));
    const prometheus = readPrometheus(form, strategy?.prometheus);
    const hasOtherFields = Object.keys(strategy ?? {}).some(
      (key) => !["waves", "auto_rollback", "prometheus"].includes(key),
    );
    const isNeeded = edited.length > 0 || auto_rollback || prometheus || hasOtherFields;
    return { strategy: isNeeded ? { ...strategy, waves: edited, auto_rollback, prometheus } : null };
  }

  return (
    <GroupDialog {...props} title={t.strategyOf(id)} read={read} wide>
      <p className="muted">{t.strategyHelp}</p>
      {waves.map(({ key, value: wave }, index) => (
        <RowCard
          key={key}
          title={t.waveNumber(index + 1)}
          field={pathOf(index)}
          removeLabel={t.removeWave(index + 1)}
          remove={() => remove(key)}
        >
          <WaveFields id={key} path={pathOf(index)} wave={wave} tiers={Object.keys(tiers)} />
        </RowCard>
      ))}
      <AddRow label={t.addWave} field="strategy.waves" add={() => add({})}>
        <small>{waves.length > 0 ? t.lastWave : t.oneWave}</small>
      </AddRow>
      <CheckField
        name="auto_rollback"
        label={t.autoRollback}
        help={t.autoRollbackHelp}
        defaultChecked={strategy?.auto_rollback}
      />
      <PrometheusFields of={strategy?.prometheus} />
    </GroupDialog>
  );
}

function WaveFields({ id, path, wave, tiers }: { id: number; path: string; wave: Wave; tiers: string[] }) {
  const t = useText();
  const offered = [...new Set([...tiers, ...(wave.tiers ?? [])])];
  const named = (field: keyof Wave) => ({ name: `${id}.${field}`, field: `${path}.${field}` });
  const number = (field: "percent" | "soak_seconds" | "max_failures" | "approvers") => ({
    ...named(field),
    type: "number",
    defaultValue: wave[field] || "",
  });
  return (
    <>
      <LabelsField {...named("labels")} of={wave.labels} />
      <TextField {...named("planes")} label={t.planes} help={t.planesHelp} defaultValue={wave.planes?.join(", ")} />
      {offered.length > 0 && <ChoicesField {...named("tiers")} label={t.tiers} options={offered} ticked={wave.tiers} />}
      <div className="columns">
        <TextField {...number("percent")} label={t.percent} min={1} max={100} />
        <TextField
          {...number("soak_seconds")}
          label={t.soakSeconds}
          min={0}
          max={LONGEST_SOAK_SECONDS}
          placeholder="0"
        />
        <TextField {...number("max_failures")} label={t.maxFailures} min={0} max={MOST_FAILURES} placeholder="0" />
      </div>
      <div className="columns">
        <CheckField name={`${id}.approval`} label={t.approval} help={t.approvalHelp} defaultChecked={wave.approval} />
        <TextField {...number("approvers")} label={t.approvers} help={t.approversHelp} min={1} max={MOST_APPROVERS} />
      </div>
      <MetricFields name={`${id}.metrics`} path={`${path}.metrics`} metrics={wave.metrics} />
    </>
  );
}

const readWave = (form: Form, id: number, before: Wave): Wave => ({
  ...before,
  labels: form.pairs(`${id}.labels`),
  planes: form.words(`${id}.planes`),
  tiers: form.ticked(`${id}.tiers`),
  percent: form.number(`${id}.percent`),
  soak_seconds: form.number(`${id}.soak_seconds`) ?? 0,
  max_failures: form.number(`${id}.max_failures`) ?? 0,
  approval: form.isChecked(`${id}.approval`),
  approvers: form.number(`${id}.approvers`),
  metrics: readMetrics(form, `${id}.metrics`, before.metrics),
});
