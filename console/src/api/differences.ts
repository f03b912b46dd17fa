// How two versions of a record differ, so that one person's edit can go on top of another's save.

export type Path = string[];
export type Difference = { path: Path; before: unknown; after: unknown };
type Fields = Record<string, unknown>;

/** Maps whose values are the user's own, so that `false` is not the same as none, and each is replaced whole. */
const VALUE_MAPS = ["vars", "settings", "labels", "follow"];
/** Half of one and half of another would mean nothing. */
const INDIVISIBLE = ["notify", "window"];

const isNested = (value: unknown): value is Fields | null | undefined => typeof (value ?? {}) === "object";

/** The API leaves these out where a form gives them. */
const isBlank = (value: unknown) =>
  value === false || value === "" || (isNested(value) && Object.keys(value ?? {}).length === 0);

function compare(before: unknown, after: unknown, path: Path, isToRead: boolean): Difference[] {
  const [key = "", parent = ""] = path.toReversed();
  const whole = [{ path, before, after }];
  if (VALUE_MAPS.includes(parent)) return JSON.stringify(before) === JSON.stringify(after) ? [] : whole;
  // A tier with no apps is still a tier, and no leftover rules are not the default ones.
  if ((parent === "tiers" || key === "leftovers") && !before !== !after) return whole;
  if (isBlank(before) && isBlank(after)) return [];
  if (!isNested(before) || !isNested(after)) return before === after ? [] : whole;

  const keys = Object.keys({ ...before, ...after });
  const inner = keys.flatMap((it) => compare(before?.[it], after?.[it], [...path, it], isToRead));
  const isList = Array.isArray(before ?? after);
  const isOfWords = isList && !isNested(after?.[0] ?? before?.[0]);
  const staysWhole = isToRead ? isOfWords : isList || !after || INDIVISIBLE.includes(key);
  return inner.length > 0 && staysWhole ? whole : inner;
}

/** What an edit sets. A list is set whole, because its positions may mean something else in another version. */
export const editsBetween = (before: object, after: object) => compare(before, after, [], false);

/** The same in as much detail as there is, for people to read. */
export const differencesBetween = (before: object, after: object) => compare(before, after, [], true);

function withValue(fields: Fields | undefined, [key = "", ...rest]: Path, value: unknown): Fields {
  const next = { ...fields, [key]: rest.length > 0 ? withValue(fields?.[key] as Fields, rest, value) : value };
  if (next[key] === undefined) delete next[key];
  return next;
}

export const withEdits = <T extends object>(record: T, edits: Difference[]) =>
  edits.reduce((fields, { path, after }) => withValue(fields, path, after), record as Fields) as T;

/** Whether one is the other, or a part of it. */
export const overlap = (a: Path, b: Path) => a.slice(0, b.length).every((key, index) => key === b[index]);
