import { overlap, type Difference, type Path } from "../api/differences";
import { wordFor } from "../i18n/dictionary";
import { useFieldText } from "../i18n/fields";

type Text = ReturnType<typeof useFieldText>;

/** Under these, the next part of a path is a name that a user chose. */
const NAMED = ["vars", "labels", "settings", "tiers", "follow", "exceptions", "switches"];

function spellPath(path: Path, t: Text) {
  const spell = (key: string, index: number) => {
    const separator = index === 0 ? "" : " › ";
    if (NAMED.includes(path[index - 1] ?? "")) return separator + key;
    return /^\d+$/.test(key) ? ` ${Number(key) + 1}` : separator + wordFor({ ...t.parts, ...t.fields }, key);
  };
  return path.map(spell).join("");
}

function spellValue(value: unknown, path: Path, t: Text) {
  // A variable's type is part of its value.
  if (path.at(-2) === "vars" && value !== undefined) return JSON.stringify(value);
  if (value === undefined || value === null) return "–";
  if (typeof value === "boolean") return value ? t.yes : t.no;
  if (typeof value === "string") return path.at(-1) === "commit" ? value.slice(0, 7) : value;
  const isOfWords = Array.isArray(value) && value.every((item) => typeof item === "string");
  return isOfWords ? value.join(", ") || "–" : JSON.stringify(value);
}

/** What a save changed. Those that `mine` would replace are marked. */
export function Differences({ of, mine = [] }: { of: Difference[]; mine?: Difference[] }) {
  const t = useFieldText();
  const shown = of.filter(({ path }) => Object.hasOwn(t.fields, path[0] ?? ""));
  if (shown.length === 0) return <p className="muted">{t.noSettingChanged}</p>;
  return (
    <ul className="differences">
      {shown.map(({ path, before, after }) => (
        <li key={path.join("\n")}>
          <bdi>{spellPath(path, t)}</bdi>:{" "}
          <code>
            <bdi>{spellValue(before, path, t)}</bdi> → <bdi>{spellValue(after, path, t)}</bdi>
          </code>{" "}
          {mine.some((edit) => overlap(edit.path, path)) && <span className="badge bad">{t.mineReplaces}</span>}
        </li>
      ))}
    </ul>
  );
}
