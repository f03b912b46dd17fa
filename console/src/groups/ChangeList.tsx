import { folderOf, type Change } from "./appList";
import { useText } from "./text";

const TONES = { on: "good", off: "bad", tag: "info", folder: "warn", repository: "info" };

function detailOf({ kind, entry, was }: Change) {
  const now = kind === "folder" ? entry.template_dir : kind === "repository" ? entry.repository_name : entry.tag;
  return was && now ? `${was} → ${now}` : kind !== "off" && now;
}

export function ChangeList({ changes }: { changes: Change[] }) {
  const t = useText();
  if (changes.length === 0) return <p className="muted">{t.noAppChanges}</p>;
  return (
    <ul className="changes">
      {changes.map((change) => {
        const { kind, entry } = change;
        const detail = detailOf(change);
        return (
          <li key={`${kind} ${entry.key}`} className="row">
            <span className={`badge ${TONES[kind]}`}>{t.changes[kind]}</span> <strong>{folderOf(entry)}</strong>{" "}
            {entry.alias && <bdi className="muted alias">{entry.alias}</bdi>} {detail && <code>{detail}</code>}
          </li>
        );
      })}
    </ul>
  );
}
