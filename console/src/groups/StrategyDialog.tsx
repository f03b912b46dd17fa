import type { Group, Wave } from "../api/types";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField, ChoicesField, PairsField, TextField } from "../ui/Field";
import { formatLabels, useAsOpened, type Form } from "../ui/form";
import { Icon } from "../ui/Icon";
import { useRows } from "../ui/useRows";
import { MetricFields, PrometheusFields, readMetrics, readPrometheus } from "./MetricFields";
import { saveGroup } from "./saveGroup";
import { useText } from "./text";

type Props = Closable & { group: Group; onSaved: (version: number) => void };

export function StrategyDialog({ group, onSaved, close }: Props) {
  const t = useText();
  const base = useAsOpened(group);
  const { rows: waves, add, remove } = useRows<Wave>(base.strategy?.waves);

  async function save(form: Form) {
    const auto_rollback = form.isChecked("auto_rollback");
    const edited = waves.map(({ key, value }) => readWave(form, key, value));
    const prometheus = readPrometheus(form, base.strategy?.prometheus);
    const hasOtherFields = Object.keys(base.strategy ?? {}).some(
      (key) => !["waves", "auto_rollback", "prometheus"].includes(key),
    );
    const isNeeded = edited.length > 0 || auto_rollback || prometheus || hasOtherFields;
    const strategy = isNeeded ? { ...base.strategy, waves: edited, auto_rollback, prometheus } : null;
    onSaved(await saveGroup(base, { strategy }));
  }

  return (
    <Dialog title={t.strategyOf(base.id)} submitLabel={t.save} submit={save} close={close} wide>
      <p className="muted">{t.strategyHelp}</p>
      {waves.map(({ key, value: wave }, index) => (
        <fieldset key={key} className="card stack tight wave" aria-label={t.waveNumber(index + 1)}>
          <div className="row spread">
            <strong>{t.waveNumber(index + 1)}</strong>
            <button type="button" className="button quiet" onClick={() => remove(key)}>
              {t.removeWave(index + 1)}
            </button>
          </div>
          <WaveFields id={key} wave={wave} tiers={Object.keys(base.tiers ?? {})} />
        </fieldset>
      ))}
      <div className="row">
        <button type="button" className="button" onClick={() => add({})}>
          <Icon name="plus" />
          {t.addWave}
        </button>
        <small>{waves.length > 0 ? t.lastWave : t.oneWave}</small>
      </div>
      <CheckField
        name="auto_rollback"
        label={t.autoRollback}
        help={t.autoRollbackHelp}
        defaultChecked={base.strategy?.auto_rollback}
      />
      <PrometheusFields of={base.strategy?.prometheus} />
      <p className="muted">{t.saveHelp(base.template.ref)}</p>
    </Dialog>
  );
}

function WaveFields({ id, wave, tiers }: { id: number; wave: Wave; tiers: string[] }) {
  const t = useText();
  const offered = [...new Set([...tiers, ...(wave.tiers ?? [])])];
  const number = (field: "percent" | "soak_seconds" | "max_failures" | "approvers") => ({
    name: `${id}.${field}`,
    type: "number",
    defaultValue: wave[field] || "",
  });
  return (
    <>
      <div className="columns">
        <PairsField
          name={`${id}.labels`}
          label={t.labels}
          help={t.labelsHelp}
          defaultValue={formatLabels(wave.labels)}
        />
        <TextField name={`${id}.planes`} label={t.planes} help={t.planesHelp} defaultValue={wave.planes?.join(", ")} />
      </div>
      {offered.length > 0 && (
        <ChoicesField name={`${id}.tiers`} label={t.tiers} options={offered} ticked={wave.tiers} />
      )}
      <div className="columns">
        <TextField {...number("percent")} label={t.percent} min={1} max={100} />
        <TextField {...number("soak_seconds")} label={t.soakSeconds} min={0} placeholder="0" />
        <TextField {...number("max_failures")} label={t.maxFailures} min={0} placeholder="0" />
      </div>
      <div className="columns">
        <CheckField name={`${id}.approval`} label={t.approval} help={t.approvalHelp} defaultChecked={wave.approval} />
        <TextField {...number("approvers")} label={t.approvers} help={t.approversHelp} min={1} />
      </div>
      <MetricFields name={`${id}.metrics`} metrics={wave.metrics} />
    </>
  );
}

const readWave = (form: Form, id: number, before: Wave): Wave => ({
  ...before,
  labels: form.pairs(`${id}.labels`, String),
  planes: form.text(`${id}.planes`).match(/[^\s,]+/g) ?? [],
  tiers: form.ticked(`${id}.tiers`),
  percent: Number(form.text(`${id}.percent`)) || null,
  soak_seconds: Number(form.text(`${id}.soak_seconds`)),
  max_failures: Number(form.text(`${id}.max_failures`)),
  approval: form.isChecked(`${id}.approval`),
  approvers: Number(form.text(`${id}.approvers`)) || null,
  metrics: readMetrics(form, `${id}.metrics`, before.metrics),
});
