import { folderOf, type Change } from "./appList";
import { useText } from "./text";

const TONES = { on: "good", off: "bad", tag: "info" };

export function ChangeList({ changes }: { changes: Change[] }) {
  const t = useText();
  if (changes.length === 0) return <p className="muted">{t.noAppChanges}</p>;
  return (
    <ul className="changes">
      {changes.map(({ kind, entry, oldTag }) => (
        <li key={entry.key} className="row">
          <span className={`badge ${TONES[kind]}`}>{t.changes[kind]}</span> <strong>{folderOf(entry)}</strong>{" "}
          {entry.alias && <bdi className="muted">{entry.alias}</bdi>}{" "}
          {entry.tag && (kind !== "off" || oldTag) && <code>{oldTag ? `${oldTag} → ${entry.tag}` : entry.tag}</code>}
        </li>
      ))}
    </ul>
  );
}
