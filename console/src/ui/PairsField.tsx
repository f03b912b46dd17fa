import { useRef, useState, type ClipboardEvent } from "react";
import { useCommonText } from "../i18n/dictionary";
import { refusing, usePlace } from "./faults";
import { Icon } from "./Icon";
import { Fault } from "./Notice";
import { pairOf, read, split, typeOf, TYPES, valuesOf, type Pair, type ValueType } from "./pairs";
import { AddRow } from "./Rows";

type Values = Record<string, unknown>;

type Props = {
  /** `Form.pairs` reads it by this. */
  name: string;
  /** Its path in the API's body, if that is not its name. */
  field?: string;
  label?: string;
  help?: string;
  of?: Values;
  /** Keys that get a row, unless they have one. */
  asked?: string[];
  /** Otherwise an asked row that is left empty is not saved. */
  requiresAsked?: boolean;
  disabled?: boolean;
  onChange?: (values: Values) => void;
};

export function VarsField(props: Props) {
  const t = useCommonText();
  return <PairsField label={t.vars} help={t.varsHelp} addLabel={t.addVariable} isTyped {...props} />;
}

export function LabelsField(props: Props) {
  const t = useCommonText();
  return <PairsField label={t.labels} addLabel={t.addLabel} isTyped={false} {...props} />;
}

const isAsked = (pair: Pair) => pair.id.startsWith("asked ");
const isNew = (pair: Pair) => pair.id.startsWith("new ");
const isBlank = (pair: Pair) => !pair.text && (isAsked(pair) || !pair.key);

/** The asked rows come first, and keep their places while they are filled in. */
function withAsked(pairs: Pair[], asked: string[]) {
  const open = asked.filter((key) => !pairs.some((pair) => pair.key === key && !isAsked(pair)));
  const first = open.map((key) => pairs.find((it) => it.key === key) ?? { id: `asked ${key}`, key, text: "" });
  return [...first, ...pairs.filter((pair) => !first.includes(pair) && !(isAsked(pair) && isBlank(pair)))];
}

function PairsField({
  name,
  field = name,
  of = {},
  asked = [],
  ...props
}: Props & { addLabel: string; isTyped: boolean }) {
  const { label, help, addLabel, isTyped, requiresAsked, disabled, onChange } = props;
  const t = useCommonText();
  const { place, fault } = usePlace(field);
  const [own, setOwn] = useState(() => Object.entries(of).map(([key, value]) => pairOf(key, value)));
  const count = useRef(0);
  const pairs = withAsked(own, asked);
  const saved = (pairs: Pair[]) => valuesOf(pairs.filter((pair) => !isBlank(pair)));
  const fresh = (typed = { key: "", text: "" }): Pair => ({
    ...typed,
    id: `new ${count.current++}`,
    type: isTyped ? undefined : "text",
  });

  function set(next: Pair[]) {
    setOwn(next);
    onChange?.(saved(next));
  }

  return (
    <fieldset className="pairs field" disabled={disabled} {...place}>
      <legend>
        {label} {!(requiresAsked && asked.length > 0) && <small>{t.optional}</small>}
      </legend>
      {pairs.map((pair, index) => (
        <PairRow
          key={pair.id}
          {...{ pair, isTyped, field }}
          number={index + 1}
          isRepeated={!!pair.key && pairs.findIndex(({ key }) => key === pair.key) < index}
          isRequired={!!requiresAsked && asked.includes(pair.key)}
          change={(changed) => set(pairs.with(index, { ...pair, ...changed }))}
          paste={(text) => set(pairs.toSpliced(index, 1, ...split(text, isTyped).map((typed) => fresh(typed))))}
          remove={isAsked(pair) && asked.includes(pair.key) ? undefined : () => set(pairs.toSpliced(index, 1))}
        />
      ))}
      <input type="hidden" name={name} value={JSON.stringify(saved(pairs))} />
      <AddRow label={addLabel} look="quiet" add={() => set([...pairs, fresh()])}>
        {help && <small>{help}</small>}
      </AddRow>
      <Fault of={fault} />
    </fieldset>
  );
}

type RowProps = {
  pair: Pair;
  number: number;
  field: string;
  isTyped: boolean;
  isRepeated: boolean;
  isRequired: boolean;
  change: (changed: Partial<Pair>) => void;
  paste: (text: string) => void;
  remove?: () => void;
};

function PairRow({ pair, number, field, isTyped, isRepeated, isRequired, change, paste, remove }: RowProps) {
  const t = useCommonText();
  const { place, fault } = usePlace(`${field}.${pair.key}`);
  const type = typeOf(pair);
  const misfit = type === "text" || isBlank(pair) || read(pair) ? undefined : t.notOfType[type];
  const holdsSeveral = !isTyped && isNew(pair) && split(pair.text, false).length > 1;

  function onPaste(event: ClipboardEvent) {
    const text = event.clipboardData.getData("text");
    if (!isBlank(pair) || isAsked(pair) || !text.includes("=")) return;
    event.preventDefault();
    paste(text);
  }

  return (
    <div className="pair" {...place}>
      <input
        ref={refusing(isRepeated ? t.repeatedKey(pair.key) : undefined)}
        aria-label={t.keyNumber(number)}
        placeholder={t.key}
        value={pair.key}
        readOnly={isAsked(pair)}
        required={!isBlank(pair)}
        pattern={isTyped ? "[\\w\\-]{1,64}" : "[\\w.\\/\\-]{1,63}"}
        data-rule={isTyped ? t.variableKeyRule : t.labelKeyRule}
        autoComplete="off"
        spellCheck={false}
        // eslint-disable-next-line jsx-a11y/no-autofocus -- The row appears because the user asked for one to type in.
        autoFocus={isNew(pair)}
        onChange={(event) => change({ key: event.target.value.trim() })}
        onPaste={onPaste}
      />
      <textarea
        ref={refusing(holdsSeveral ? t.oneLabelInRow : misfit)}
        aria-label={isAsked(pair) ? t.valueOfKey(pair.key) : t.valueNumber(number)}
        placeholder={t.value}
        rows={1}
        value={pair.text}
        required={isRequired}
        spellCheck={false}
        onChange={(event) => change({ text: event.target.value })}
      />
      <select
        aria-label={t.typeNumber(number)}
        value={type}
        disabled={!isTyped}
        onChange={(event) => change({ type: event.target.value as ValueType })}
      >
        {TYPES.map((type) => (
          <option key={type} value={type}>
            {t.types[type]}
          </option>
        ))}
      </select>
      {remove && (
        <button type="button" className="button quiet" aria-label={t.removeRow(number)} onClick={remove}>
          <Icon name="cross" />
        </button>
      )}
      <Fault of={fault} />
    </div>
  );
}
