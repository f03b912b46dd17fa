import { useState } from "react";
import type { Tier } from "../api/types";
import { ChoicesField, SelectField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { VarsField } from "../ui/PairsField";
import { AddRow, RowCard } from "../ui/Rows";
import { entriesOf } from "./appList";
import { GroupDialog, type GroupDialogProps } from "./GroupDialog";
import { useText } from "./text";

/** The key names a tier's fields, so that what was typed stays with it when it is renamed or another is removed. */
type Row = { key: number; name: string; tier: Tier };

export function TiersDialog(props: GroupDialogProps) {
  const t = useText();
  const [base] = useState(props.group);
  const [rows, setRows] = useState<Row[]>(() =>
    Object.entries(base.tiers ?? {}).map(([name, tier], key) => ({ key, name, tier })),
  );
  const [defaultKey, setDefaultKey] = useState(() => rows.find((row) => row.name === base.default_tier)?.key);
  const optionalApps = entriesOf(base).flatMap((entry) => (entry.is_required ? [] : (entry.template_dir ?? [])));
  const isRepeated = (row: Row) => rows.some((other) => row.name && other.name === row.name && other.key < row.key);

  function read(form: Form) {
    const entryOf = ({ key, name, tier }: Row) =>
      [name, { ...tier, apps: form.ticked(`${key}.apps`), vars: form.pairs(`${key}.vars`) }] as const;
    const default_tier = rows.find((row) => row.key === defaultKey)?.name ?? null;
    return { tiers: Object.fromEntries(rows.map(entryOf)), default_tier };
  }

  const add = () => setRows([...rows, { key: (rows.at(-1)?.key ?? -1) + 1, name: "", tier: { apps: [] } }]);
  const rename = (row: Row, name: string) => setRows(rows.with(rows.indexOf(row), { ...row, name: name.trim() }));
  function remove(row: Row) {
    setRows(rows.filter((other) => other !== row));
    if (row.key === defaultKey) setDefaultKey(undefined);
  }

  const named = Object.fromEntries(rows.filter((row) => row.name).map((row) => [row.key, row.name]));
  return (
    <GroupDialog {...props} title={t.tiersOf(base.id)} read={read} wide>
      <p className="muted">{t.tiersHelp}</p>
      {rows.map((row, index) => (
        <RowCard
          key={row.key}
          title={t.tierNumber(index + 1)}
          field={`tiers.${row.name}`}
          removeLabel={t.removeTier(index + 1)}
          remove={() => remove(row)}
        >
          <TextField
            label={t.name}
            pattern="[\w\-]{1,40}"
            rule={t.tierNameRule}
            problem={isRepeated(row) ? t.repeatedTier : undefined}
            value={row.name}
            onChange={(event) => rename(row, event.target.value)}
            required
          />
          <ChoicesField
            label={t.apps}
            name={`${row.key}.apps`}
            field={`tiers.${row.name}.apps`}
            options={[...new Set([...optionalApps, ...row.tier.apps])].sort()}
            ticked={row.tier.apps}
          />
          <VarsField name={`${row.key}.vars`} field={`tiers.${row.name}.vars`} of={row.tier.vars} />
        </RowCard>
      ))}
      <AddRow label={t.addTier} field="tiers" add={add} />
      <SelectField
        field="default_tier"
        label={t.defaultTier}
        help={t.defaultTierHelp}
        options={["", ...Object.keys(named)]}
        names={{ "": t.noDefaultTier, ...named }}
        required={false}
        value={defaultKey ?? ""}
        onChange={({ target }) => setDefaultKey(target.value ? Number(target.value) : undefined)}
      />
    </GroupDialog>
  );
}
