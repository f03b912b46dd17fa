import type { Metric, Prometheus } from "../api/types";
import { useCan } from "../auth/session";
import { CheckField, LinesField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { AddRow, RowCard } from "../ui/Rows";
import { useRows } from "../ui/useRows";
import { useText } from "./deliveryText";

/** A wave's metric gates. `path` is theirs in the API's body. */
export function MetricFields({ name, path, metrics }: { name: string; path: string; metrics?: Metric[] }) {
  const t = useText();
  const { rows, add, remove } = useRows(metrics);
  return (
    <>
      {rows.map(({ key, value }, index) => {
        const field = (field: keyof Metric) => ({
          name: `${name}.${key}.${field}`,
          field: `${path}[${index}].${field}`,
          defaultValue: value[field] ?? "",
        });
        return (
          <RowCard
            key={key}
            title={t.metricNumber(index + 1)}
            field={`${path}[${index}]`}
            removeLabel={t.removeMetric(index + 1)}
            remove={() => remove(key)}
          >
            <input type="hidden" name={name} value={key} />
            <div className="columns">
              <TextField {...field("name")} label={t.metricName} required />
              <TextField {...field("min")} label={t.min} type="number" step="any" />
              <TextField {...field("max")} label={t.max} type="number" step="any" />
            </div>
            <LinesField {...field("query")} label={t.query} help={t.queryHelp} required />
          </RowCard>
        );
      })}
      <AddRow label={t.addMetric} field={path} add={() => add({ name: "", query: "" })} />
    </>
  );
}

export function readMetrics(form: Form, name: string, before: Metric[] = []): Metric[] {
  return form.ticked(name).map((key) => {
    const text = (field: keyof Metric) => form.text(`${name}.${key}.${field}`);
    const bound = (field: "min" | "max") => form.number(`${name}.${key}.${field}`);
    const old = before[Number(key)];
    // A query from YAML often ends in a line break. Trimming it would count as weakening a protected group.
    const query = old?.query.trim() === text("query") ? old.query : text("query");
    return { ...old, name: text("name"), query, min: bound("min"), max: bound("max") };
  });
}

export function PrometheusFields({ of }: { of?: Prometheus | null }) {
  const t = useText();
  const disabled = !useCan()("set_sources");
  if (disabled && !of) return null;
  return (
    <>
      <div className="columns">
        <TextField
          name="prometheus"
          field="strategy.prometheus"
          label={t.prometheus}
          help={t.prometheusHelp}
          defaultValue={of?.url}
          disabled={disabled}
        />
        <TextField
          name="token_secret"
          field="strategy.prometheus.token_secret"
          label={t.tokenSecret}
          help={t.secretHelp}
          defaultValue={of?.token_secret ?? ""}
          disabled={disabled}
        />
      </div>
      <CheckField name="sigv4" label={t.sigv4} help={t.sigv4Help} defaultChecked={of?.sigv4} disabled={disabled} />
    </>
  );
}

export function readPrometheus(form: Form, before?: Prometheus | null) {
  if (!form.has("prometheus")) return before;
  const url = form.text("prometheus");
  return url ? { ...before, url, token_secret: form.optional("token_secret"), sigv4: form.isChecked("sigv4") } : null;
}
