// An open dialog works on a record as its user saw it. Only the user moves it on to someone else's save.
import { createContext, use, useEffect, useMemo, useState } from "react";
import { ApiError, body, ifAbsent, ifMatch, tagged, type Reply, type Tagged } from "../api/client";
import { differencesBetween, editsBetween, withEdits, type Difference } from "../api/differences";

/** What was saved since. `mine` is there if the dialog has edits to put on top. */
export type News = { theirs: Difference[]; mine?: Difference[] };

type Opening = {
  /** How often the user has moved on. */
  round: number;
  news?: News;
  tell: (news?: News) => void;
  moveOn: () => void;
};

export const OpeningContext = createContext<Opening>({ round: 0, tell: () => {}, moveOn: () => {} });

export function useOpening(): Opening {
  const [round, setRound] = useState(0);
  const [news, tell] = useState<News>();
  return useMemo(() => ({ round, news, tell, moveOn: () => setRound(round + 1) }), [round, news]);
}

const asTagged = (record: unknown): Partial<Tagged<object>> =>
  record && typeof record === "object" && "etag" in record ? (record as Tagged<object>) : {};

type Telling = { mine?: Difference[]; outline?: (record: never) => object };

/** A record as the user last saw it. Writing against a later one would overwrite what they never saw. */
export function useAsOpened<T>(record: T, { mine, outline }: Telling = {}) {
  const { round, tell } = use(OpeningContext);
  const [held, hold] = useState({ record, round });
  if (held.round !== round) hold({ record, round });

  const [{ value: before, etag }, { value: after, etag: latest }] = [asTagged(held.record), asTagged(record)];
  useEffect(() => {
    if (!before || !after || etag === latest) return;
    const shown = (value: object) => outline?.(value as never) ?? value;
    tell({ theirs: differencesBetween(shown(before), shown(after)), mine });
    return () => tell(undefined);
  }, [before, after, etag, latest, mine, outline, tell]);
  return held.record;
}

type Access<T> = {
  read: (record: T) => Reply<T>;
  /** What of a record is worth showing as someone's change, if that is not just its fields. */
  outline?: (record: T) => object;
};

type Write<T> = (record: T, header: Record<string, string>) => Reply<T>;

/**
 * For a form that edits `latest`, or with none creates a record. The form shows `base`. `save` takes the fields as they
 * are in the form, and changes only those that differ from `base`, so that it can go on top of a newer version.
 */
export function useEdit<T extends object>(latest: Tagged<T> | undefined, { read, outline }: Access<T>) {
  const [base] = useState(latest?.value);
  const [mine, setMine] = useState<Difference[]>();
  const seen = useAsOpened(latest, { mine, outline });

  /** The record, if it has the edits although the write seemed to fail: a reply can be lost. */
  async function findSaved(error: unknown, { value, etag }: Tagged<T>, edits: Difference[]) {
    if (!(error instanceof ApiError && (error.isInDoubt || error.isStale)) || edits.length === 0) return undefined;
    const now = await tagged(read(value)).catch(() => undefined);
    const hasEdits = now && now.etag !== etag && editsBetween(now.value, withEdits(now.value, edits)).length === 0;
    return hasEdits ? now.value : undefined;
  }

  async function save(fields: object, write: Write<T>) {
    if (!base || !seen) return body(write(fields as T, ifAbsent));
    const edits = editsBetween(base, { ...base, ...fields });
    setMine(edits);
    try {
      return await body(write(withEdits(seen.value, edits), ifMatch(seen.etag)));
    } catch (error) {
      const saved = await findSaved(error, seen, edits);
      if (!saved) throw error;
      return saved;
    }
  }

  return { base, seen: seen?.value, save };
}
