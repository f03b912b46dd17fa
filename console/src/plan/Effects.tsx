import type { AppChanges } from "../api/types";

const TONES = {
  removed: "bad",
  added: "good",
  retagged: "info",
  upgraded: "info",
  reverted: "info",
  revalued: "info",
  suspended: "warn",
  resumed: "good",
};

type Effect = { kind: keyof typeof TONES; app: string; detail?: string };

export function effectsOn(changes: AppChanges): Effect[] {
  const { removed, added, retagged, upgraded = [], reverted = [], revalued = [], suspends } = changes;
  return [
    ...(typeof suspends === "boolean" ? [{ kind: suspends ? "suspended" : "resumed", app: "" } as const] : []),
    ...removed.map((app) => ({ kind: "removed" as const, app })),
    ...added.map((app) => ({ kind: "added" as const, app })),
    ...retagged.map(({ app, image: name, from, to }) => {
      const show = ({ repository, tag, image_digest }: typeof from) => {
        const pinned = image_digest ? `${tag}@${image_digest.slice(0, 19)}` : tag;
        return from.repository === to.repository ? pinned : `${repository}:${pinned}`;
      };
      return {
        kind: "retagged" as const,
        app: name && name !== app ? `${app}/${name}` : app,
        detail: `${show(from)} → ${show(to)}`,
      };
    }),
    ...upgraded.map((app) => ({ kind: "upgraded" as const, app })),
    ...reverted.map((app) => ({ kind: "reverted" as const, app })),
    ...revalued.map((app) => ({ kind: "revalued" as const, app })),
  ];
}

type Props = { effects: Effect[]; label: (kind: Effect["kind"]) => string; none: string };

export function Effects({ effects, label, none }: Props) {
  if (effects.length === 0)
    return (
      <p>
        <span className="badge">{none}</span>
      </p>
    );
  return effects.map(({ kind, app, detail }) => (
    <p key={kind + app}>
      <span className={`badge ${TONES[kind]}`}>{label(kind)}</span> <strong>{app}</strong>{" "}
      {detail && <code>{detail}</code>}
    </p>
  ));
}
