import type { Rollout } from "../api/types";
import { wordFor } from "../i18n/dictionary";
import { useText } from "./text";

const TONES: Record<string, string> = { on: "good", off: "bad", tag: "info" };

export function Kind({ of: { kind } }: { of: Pick<Rollout, "kind"> }) {
  const t = useText();
  return <span className={`badge ${kind === "rollback" ? "warn" : ""}`}>{wordFor(t.kinds, kind)}</span>;
}

/** A rollout's record has one line, as in `off: portal; tag: auth 1 -> 2, search 3 -> 4; changed: vars`. */
function parse(line: string) {
  return line.split("; ").flatMap((part) => {
    const [, label = "", list = part] = /^([a-z ]+): (.*)/.exec(part) ?? [];
    return list ? list.split(", ").map((item) => ({ label, item })) : [];
  });
}

type Props = { of: Pick<Rollout, "kind" | "changes">; most?: number };

/** How a rollout's version differs from the one before. */
export function Changes({ of: { kind, changes }, most = Infinity }: Props) {
  const t = useText();
  const all = parse(changes);
  if (all.length === 0) return <p className="muted">{kind === "upgrade" ? t.onlyUpgrades : t.sameAsBefore}</p>;
  return (
    <ul className="changes">
      {all.slice(0, most).map(({ label, item }) => {
        const [name, ...tags] = label === "tag" ? item.split(" ") : [item];
        return (
          <li key={label + item}>
            {label && <span className={`badge ${TONES[label] ?? ""}`}>{wordFor(t.changeLabels, label)}</span>}{" "}
            {label === "changed" ? wordFor(t.settings, item) : name}{" "}
            {tags.length > 0 && <code>{tags.join(" ").replace("->", "→")}</code>}
          </li>
        );
      })}
      {all.length > most && <li className="muted">{t.moreChanges(all.length - most)}</li>}
    </ul>
  );
}
