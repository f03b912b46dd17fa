import type { PlanGroup } from "../api/types";
import { useText } from "./text";

const TONES = { removed: "bad", added: "good", retagged: "info", upgraded: "info" };
const MOST_NAMES = 20;

type Effect = { kind: keyof typeof TONES; app: string; detail?: string };

export function effectsOn({ removed, added, retagged, upgraded = [] }: PlanGroup): Effect[] {
  return [
    ...removed.map((app) => ({ kind: "removed" as const, app })),
    ...added.map((app) => ({ kind: "added" as const, app })),
    ...retagged.map(({ app, from, to }) => {
      const show = (image: typeof from) =>
        from.repository === to.repository ? image.tag : `${image.repository}:${image.tag}`;
      return { kind: "retagged" as const, app, detail: `${show(from)} → ${show(to)}` };
    }),
    ...upgraded.map((app) => ({ kind: "upgraded" as const, app })),
  ];
}

/** Tenants to which the same happens. */
export function TenantSet({ set }: { set: PlanGroup }) {
  const t = useText();
  const { skipped, tenants } = set;
  const effects = skipped ? [] : effectsOn(set);
  const rest = tenants.slice(MOST_NAMES);
  return (
    <li className="stack tight">
      {effects.map(({ kind, app, detail }) => (
        <p key={kind + app}>
          <span className={`badge ${TONES[kind]}`}>{t.effects[kind](tenants.length)}</span> <strong>{app}</strong>{" "}
          {detail && <code>{detail}</code>}
        </p>
      ))}
      {effects.length === 0 && (
        <p>
          <span className="badge">{skipped ? t.skipped[skipped] : t.unchanged}</span>
        </p>
      )}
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
