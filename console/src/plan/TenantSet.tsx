import type { PlanGroup } from "../api/types";
import { Effects, effectsOn } from "./Effects";
import { useText } from "./text";
import type { PlanKind } from "./usePlan";

const MOST_NAMES = 20;

type Props = { group: string; kind: PlanKind; set: PlanGroup };

/** Tenants to which the same happens. */
export function TenantSet({ group, kind, set }: Props) {
  const t = useText();
  const { skipped, tenants } = set;
  const rest = tenants.slice(MOST_NAMES);
  return (
    <li className="stack tight">
      {kind.rollback && <Versions {...{ group, kind, set }} />}
      <Effects
        effects={skipped ? [] : effectsOn(set)}
        label={(effect) => t.effects[effect](tenants.length)}
        none={skipped ? t.skipped[skipped] : t.unchanged}
      />
      <p className="muted">{tenants.slice(0, MOST_NAMES).join(", ")}</p>
      {rest.length > 0 && (
        <details className="muted">
          <summary>{t.andMore(rest.length)}</summary>
          <p>{rest.join(", ")}</p>
        </details>
      )}
    </li>
  );
}

/** A rollback's tenants need not all get the same version. */
function Versions({ group, kind: { app }, set }: Props) {
  const t = useText();
  const { skipped, from_version, to_group, to_version, copy_of } = set;
  const from = from_version ? `v${from_version}` : "";
  if (skipped) return from && <strong>{from}</strong>;
  return (
    <p>
      <strong>
        {from} → {to_group !== group && `${to_group} `}v{to_version}
      </strong>{" "}
      {copy_of && <span className="muted">({app ? t.copyWithout(copy_of, app) : t.copyOf(copy_of)})</span>}
    </p>
  );
}
