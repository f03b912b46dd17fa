import { useText } from "./text";

type Tags = Record<string, string>;

/** Images with their tags, and a template commit. With `from`, each shows what it replaces. */
export function Tags({ tags, commit, from = {} }: { tags: Tags; commit?: string | null; from?: Tags }) {
  const t = useText();
  return (
    <ul className="tags">
      {Object.entries(tags).map(([image, tag]) => (
        <li key={image}>
          {image} <code>{Object.hasOwn(from, image) ? `${from[image]} → ${tag}` : tag}</code>
        </li>
      ))}
      {commit && (
        <li>
          {t.templateCommit} <code>{commit.slice(0, 7)}</code>
        </li>
      )}
    </ul>
  );
}
