import { useId, type ComponentProps, type FormEvent, type ReactNode } from "react";
import { useCommonText, wordFor } from "../i18n/dictionary";
import { formatVars, linesOf } from "./form";

type Labelled = { label: string; help?: string; required?: boolean };
type Wiring = { id: string; "aria-describedby"?: string; required?: boolean };

function Field({ label, help, required, control }: Labelled & { control: (wiring: Wiring) => ReactNode }) {
  const t = useCommonText();
  const id = useId();
  return (
    <div className="field">
      <div className="row">
        <label htmlFor={id}>{label}</label>
        {!required && <small>{t.optional}</small>}
      </div>
      {control({ id, required, "aria-describedby": help && `${id}-help` })}
      {help && <small id={`${id}-help`}>{help}</small>}
    </div>
  );
}

export function TextField({ label, help, required, ...input }: Labelled & ComponentProps<"input">) {
  const control = (wiring: Wiring) => <input autoComplete="off" spellCheck={false} {...wiring} {...input} />;
  return <Field {...{ label, help, required, control }} />;
}

export function IdField() {
  const t = useCommonText();
  return <TextField name="id" label={t.id} help={t.idHelp} pattern="[a-z0-9][a-z0-9\-]*" required />;
}

export function SelectField({
  label,
  help,
  options,
  names = {},
  required = true,
  ...select
}: Labelled & ComponentProps<"select"> & { options: string[]; names?: Record<string, string> }) {
  const control = (wiring: Wiring) => (
    <select {...wiring} {...select}>
      {options.map((option) => (
        <option key={option} value={option}>
          {wordFor(names, option)}
        </option>
      ))}
    </select>
  );
  return <Field {...{ label, help, required, control }} />;
}

export function LinesField({ label, help, required, ...textarea }: Labelled & ComponentProps<"textarea">) {
  const control = (wiring: Wiring) => <textarea spellCheck={false} {...wiring} {...textarea} />;
  return <Field {...{ label, help, required, control }} />;
}

export function PairsField({ label, help, ...textarea }: Labelled & ComponentProps<"textarea">) {
  const t = useCommonText();
  function check({ currentTarget }: FormEvent<HTMLTextAreaElement>) {
    const wrong = linesOf(currentTarget.value).find((line) => line.trim().indexOf("=") < 1);
    currentTarget.setCustomValidity(wrong ? t.notAPair(wrong) : "");
  }
  const control = (wiring: Wiring) => <textarea spellCheck={false} onInput={check} {...wiring} {...textarea} />;
  return <Field {...{ label, help, control }} />;
}

export function CheckField({ label, help, ...input }: Labelled & ComponentProps<"input">) {
  const id = useId();
  return (
    <div className="check">
      <input type="checkbox" id={id} aria-describedby={`${id}-help`} {...input} />
      <label htmlFor={id}>{label}</label>
      <small id={`${id}-help`}>{help}</small>
    </div>
  );
}

type ChoicesProps = {
  label: string;
  name: string;
  options: string[];
  names?: Record<string, string>;
  ticked?: string[];
  onTick?: (option: string, isTicked: boolean) => void;
};

/** Any number of the options, which `Form.ticked` reads. */
export function ChoicesField({ label, name, options, names = {}, ticked = [], onTick }: ChoicesProps) {
  return (
    <fieldset className="choices row">
      <legend>{label}</legend>
      {options.map((option) => (
        <label key={option} className="check">
          <input
            type="checkbox"
            name={name}
            value={option}
            defaultChecked={ticked.includes(option)}
            onChange={(event) => onTick?.(option, event.target.checked)}
          />
          {wordFor(names, option)}
        </label>
      ))}
    </fieldset>
  );
}

/** What groups, planes and tenants all have. */
export function SettingsFields({ of }: { of?: { env?: string | null; vars?: Record<string, unknown> } }) {
  const t = useCommonText();
  return (
    <>
      <TextField name="env" label={t.env} defaultValue={of?.env ?? ""} />
      <PairsField name="vars" label={t.vars} help={t.varsHelp} defaultValue={formatVars(of?.vars)} />
    </>
  );
}
