// The parts of a form's list, such as its waves or its tiers.
import type { ReactNode } from "react";
import { usePlace } from "./faults";
import { Icon } from "./Icon";
import { Fault } from "./Notice";

type CardProps = {
  title: string;
  /** Its path in the API's body. */
  field: string;
  removeLabel: string;
  remove: () => void;
  children: ReactNode;
};

export function RowCard({ title, field, removeLabel, remove, children }: CardProps) {
  const { place, fault } = usePlace(field);
  return (
    <fieldset className="card stack tight row-card" aria-label={title} {...place}>
      <div className="row spread">
        <strong>{title}</strong>
        <button type="button" className="button quiet" onClick={remove}>
          {removeLabel}
        </button>
      </div>
      <Fault of={fault} />
      {children}
    </fieldset>
  );
}

type AddProps = { label: string; add: () => void; field?: string; look?: "quiet"; children?: ReactNode };

/** A refusal of the list as a whole, which is `field`, shows here. */
export function AddRow({ label, add, field, look, children }: AddProps) {
  const { place, fault } = usePlace(field);
  return (
    <div className="field" {...place}>
      <div className="row">
        <button type="button" className={`button ${look ?? ""}`} data-repeats onClick={add}>
          <Icon name="plus" />
          {label}
        </button>
        {children}
      </div>
      <Fault of={fault} />
    </div>
  );
}
