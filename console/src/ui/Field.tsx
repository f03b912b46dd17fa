import { useId, type ComponentProps, type ReactNode } from "react";
import { useCommonText, wordFor } from "../i18n/dictionary";
import { refusing, usePlace } from "./faults";
import { Fault } from "./Notice";
import { VarsField } from "./PairsField";

type Labelled = {
  label: string;
  help?: string;
  required?: boolean;
  /** The paths in the API's body whose refusals show here, if they are not just its name. */
  field?: string | string[];
};
type Wiring = { id: string; "aria-describedby"?: string; "aria-invalid"?: boolean; required?: boolean };

function Field({ label, help, required, field, control }: Labelled & { control: (wiring: Wiring) => ReactNode }) {
  const t = useCommonText();
  const id = useId();
  const { place, fault } = usePlace(...[field].flat());
  const description = [fault && `${id}-fault`, help && `${id}-help`].filter(Boolean).join(" ");
  return (
    <div className="field" {...place}>
      <div className="row">
        <label htmlFor={id}>{label}</label>
        {!required && <small>{t.optional}</small>}
      </div>
      {control({ id, required, "aria-describedby": description || undefined, "aria-invalid": !!fault || undefined })}
      <Fault of={fault} id={`${id}-fault`} />
      {help && <small id={`${id}-help`}>{help}</small>}
    </div>
  );
}

type TextProps = Labelled & {
  /** What its `pattern` means. */
  rule?: string;
  /** Keeps the form from being sent, and is then shown. */
  problem?: string;
  /** Offered while typing. */
  suggestions?: string[];
};

export function TextField({
  label,
  help,
  required,
  field,
  rule,
  problem,
  suggestions,
  ...input
}: TextProps & ComponentProps<"input">) {
  const list = useId();
  const control = (wiring: Wiring) => (
    <>
      <input
        ref={refusing(problem)}
        list={suggestions && list}
        data-rule={rule}
        autoComplete="off"
        spellCheck={false}
        {...wiring}
        {...input}
      />
      {suggestions && (
        <datalist id={list}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
    </>
  );
  return <Field {...{ label, help, required, control }} field={field ?? input.name} />;
}

export function IdField() {
  const t = useCommonText();
  return (
    <TextField
      name="id"
      label={t.id}
      help={t.idHelp}
      pattern="[a-z](-?[a-z0-9])*"
      rule={t.idRule}
      maxLength={40}
      required
    />
  );
}

export function SelectField({
  label,
  help,
  field,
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
  return <Field {...{ label, help, required, control }} field={field ?? select.name} />;
}

export function LinesField({ label, help, required, field, ...textarea }: Labelled & ComponentProps<"textarea">) {
  const control = (wiring: Wiring) => <textarea spellCheck={false} {...wiring} {...textarea} />;
  return <Field {...{ label, help, required, control }} field={field ?? textarea.name} />;
}

export function CheckField({ label, help, ...input }: Omit<Labelled, "field"> & ComponentProps<"input">) {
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
  field?: string;
  help?: string;
  disabled?: boolean;
  options: string[];
  names?: Record<string, string>;
  ticked?: string[];
  onTick?: (option: string, isTicked: boolean) => void;
};

/** Any number of the options, which `Form.ticked` reads. */
export function ChoicesField({
  label,
  name,
  field = name,
  help,
  disabled,
  options,
  names = {},
  ticked = [],
  onTick,
}: ChoicesProps) {
  const { place, fault } = usePlace(field);
  return (
    <fieldset className="choices row" disabled={disabled} {...place}>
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
      {help && <small>{help}</small>}
      <Fault of={fault} />
    </fieldset>
  );
}

/** Fields that most people can leave closed. A refusal of one of them opens it. */
export function MoreFields({
  title,
  field,
  open,
  children,
}: {
  title: string;
  field?: string;
  open?: boolean;
  children: ReactNode;
}) {
  const { place, fault } = usePlace(field);
  return (
    <details open={open} {...place}>
      <summary>{title}</summary>
      <div className="stack more-fields">
        <Fault of={fault} />
        {children}
      </div>
    </details>
  );
}

type SettingsProps = {
  of?: { env?: string | null; vars?: Record<string, unknown> };
  /** What the template reads and nothing sets yet. */
  asked?: { env: boolean; vars: string[] };
  requiresAsked?: boolean;
};

/** What groups, planes and tenants all have. */
export function SettingsFields({ of, asked, requiresAsked }: SettingsProps) {
  const t = useCommonText();
  const askedHelp = requiresAsked ? t.templateNeeds : t.templateNeedsSomewhere;
  return (
    <>
      <TextField
        name="env"
        label={t.env}
        help={asked?.env ? askedHelp : undefined}
        defaultValue={of?.env ?? ""}
        required={asked?.env && requiresAsked}
      />
      <VarsField
        name="vars"
        help={asked?.vars.length ? askedHelp : t.varsHelp}
        of={of?.vars}
        asked={asked?.vars}
        requiresAsked={requiresAsked}
      />
    </>
  );
}
