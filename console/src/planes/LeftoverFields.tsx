import { useState } from "react";
import type { LeftoverRule, Plane } from "../api/types";
import { CheckField, ChoicesField, MoreFields, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { AddRow, RowCard } from "../ui/Rows";
import { useRows } from "../ui/useRows";
import { useText } from "./text";

const KINDS: LeftoverRule["kinds"] = ["PodDisruptionBudget", "DestinationRule", "Secret"];
/** What a plane with no rules of its own goes by. */
const DEFAULT_RULE: LeftoverRule = { kinds: KINDS, label: "app.kubernetes.io/name" };

export function LeftoverFields({ of }: { of: Plane["leftovers"] }) {
  const t = useText();
  const [hasOwn, setHasOwn] = useState(!!of);
  const { rows, add, remove } = useRows(of ?? [DEFAULT_RULE]);
  return (
    <MoreFields title={t.leftovers} field="leftovers" open={!!of}>
      <CheckField
        name="has_leftovers"
        label={t.ownRules}
        help={t.ownRulesHelp}
        checked={hasOwn}
        onChange={(event) => setHasOwn(event.target.checked)}
      />
      {hasOwn && (
        <>
          {rows.map(({ key, value: rule }, index) => {
            const named = (field: keyof LeftoverRule) => ({
              name: `leftovers.${key}.${field}`,
              field: `leftovers[${index}].${field}`,
            });
            return (
              <RowCard
                key={key}
                title={t.ruleNumber(index + 1)}
                field={`leftovers[${index}]`}
                removeLabel={t.removeRule(index + 1)}
                remove={() => remove(key)}
              >
                <input type="hidden" name="leftovers" value={key} />
                <ChoicesField {...named("kinds")} label={t.ruleKinds} options={KINDS} ticked={rule.kinds} />
                <div className="columns">
                  <TextField
                    {...named("label")}
                    label={t.ruleLabel}
                    help={t.ruleLabelHelp}
                    defaultValue={rule.label ?? ""}
                  />
                  <TextField
                    {...named("name")}
                    label={t.ruleName}
                    help={t.ruleNameHelp}
                    defaultValue={rule.name ?? ""}
                  />
                </div>
                <CheckField
                  name={named("delete_irreplaceable").name}
                  label={t.deleteIrreplaceable}
                  defaultChecked={rule.delete_irreplaceable}
                />
              </RowCard>
            );
          })}
          <AddRow label={t.addRule} add={() => add({ kinds: [] })} />
        </>
      )}
    </MoreFields>
  );
}

export function leftoversOf(form: Form, old: Plane["leftovers"]): Plane["leftovers"] {
  if (!form.isChecked("has_leftovers")) return null;
  return form.ticked("leftovers").map((key) => ({
    ...old?.[Number(key)],
    kinds: form.ticked(`leftovers.${key}.kinds`) as LeftoverRule["kinds"],
    label: form.optional(`leftovers.${key}.label`),
    name: form.optional(`leftovers.${key}.name`),
    delete_irreplaceable: form.isChecked(`leftovers.${key}.delete_irreplaceable`),
  }));
}
