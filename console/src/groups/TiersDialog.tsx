import { useState } from "react";
import type { Group, Tier } from "../api/types";
import { Dialog, type Closable } from "../ui/Dialog";
import { ChoicesField, PairsField, SelectField, TextField } from "../ui/Field";
import { formatVars, useAsOpened, type Form } from "../ui/form";
import { Icon } from "../ui/Icon";
import { entriesOf } from "./appList";
import { saveGroup } from "./saveGroup";
import { useText } from "./text";

type Props = Closable & { group: Group; onSaved: (version: number) => void };

/** The key names a tier's fields, so that what was typed stays with it when it is renamed or another is removed. */
type Row = { key: number; name: string; tier: Tier };

export function TiersDialog({ group, onSaved, close }: Props) {
  const t = useText();
  const base = useAsOpened(group);
  const [rows, setRows] = useState<Row[]>(() =>
    Object.entries(base.tiers ?? {}).map(([name, tier], key) => ({ key, name, tier })),
  );
  const [defaultKey, setDefaultKey] = useState(() => rows.find((row) => row.name === base.default_tier)?.key);
  const optionalApps = entriesOf(base).flatMap((entry) => (entry.is_required ? [] : (entry.template_dir ?? [])));
  const isRepeated = (row: Row) => rows.some((other) => row.name && other.name === row.name && other.key < row.key);

  async function save(form: Form) {
    const read = ({ key, name, tier }: Row) =>
      [name, { ...tier, apps: form.ticked(`${key}.apps`), vars: form.vars(`${key}.vars`) }] as const;
    const default_tier = rows.find((row) => row.key === defaultKey)?.name ?? null;
    onSaved(await saveGroup(base, { tiers: Object.fromEntries(rows.map(read)), default_tier }));
  }

  const add = () => setRows([...rows, { key: (rows.at(-1)?.key ?? -1) + 1, name: "", tier: { apps: [] } }]);
  const rename = (row: Row, name: string) => setRows(rows.with(rows.indexOf(row), { ...row, name: name.trim() }));
  function remove(row: Row) {
    setRows(rows.filter((other) => other !== row));
    if (row.key === defaultKey) setDefaultKey(undefined);
  }

  const named = Object.fromEntries(rows.filter((row) => row.name).map((row) => [row.key, row.name]));
  return (
    <Dialog
      title={t.tiersOf(base.id)}
      submitLabel={t.save}
      submit={save}
      blocked={rows.some(isRepeated)}
      close={close}
      wide
    >
      <p className="muted">{t.tiersHelp}</p>
      {rows.map((row, index) => (
        <fieldset key={row.key} className="card stack tight wave" aria-label={t.tierNumber(index + 1)}>
          <div className="row spread">
            <strong>{t.tierNumber(index + 1)}</strong>
            <button type="button" className="button quiet" onClick={() => remove(row)}>
              {t.removeTier(index + 1)}
            </button>
          </div>
          <TextField
            label={t.name}
            help={isRepeated(row) ? t.repeatedTier : undefined}
            value={row.name}
            onChange={(event) => rename(row, event.target.value)}
            required
          />
          <ChoicesField
            label={t.apps}
            name={`${row.key}.apps`}
            options={[...new Set([...optionalApps, ...row.tier.apps])].sort()}
            ticked={row.tier.apps}
          />
          <PairsField
            name={`${row.key}.vars`}
            label={t.vars}
            help={t.varsHelp}
            defaultValue={formatVars(row.tier.vars)}
          />
        </fieldset>
      ))}
      <div className="row">
        <button type="button" className="button" onClick={add}>
          <Icon name="plus" />
          {t.addTier}
        </button>
      </div>
      <SelectField
        label={t.defaultTier}
        help={t.defaultTierHelp}
        options={["", ...Object.keys(named)]}
        names={{ "": t.noDefaultTier, ...named }}
        required={false}
        value={defaultKey ?? ""}
        onChange={({ target }) => setDefaultKey(target.value ? Number(target.value) : undefined)}
      />
      <p className="muted">{t.saveHelp(base.template.ref)}</p>
    </Dialog>
  );
}
