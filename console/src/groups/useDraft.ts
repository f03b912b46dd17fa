import { createContext, use, type Dispatch, type SetStateAction } from "react";
import type { Candidate, Group } from "../api/types";
import {
  applyEdits,
  changesBetween,
  editsFor,
  entriesOf,
  withEdit,
  withoutUndone,
  type Edit,
  type Edits,
} from "./appList";

export type Draft = ReturnType<typeof useDraft>;
export type DraftsByGroup = ReadonlyMap<string, { base: Group; edits: Edits }>;

export const DraftsContext = createContext<[DraftsByGroup, Dispatch<SetStateAction<DraftsByGroup>>]>([
  new Map(),
  () => {},
]);

/** Unsaved edits, tied to the version that they were made on. Only the user moves them to a newer one. */
export function useDraft(latest: Group, candidates: Candidate[]) {
  const [drafts, setDrafts] = use(DraftsContext);
  const { base, edits } = drafts.get(latest.id) ?? { base: latest, edits: {} };
  const saved = entriesOf(base);
  const changes = changesBetween(saved, applyEdits(saved, candidates, edits), edits);
  const onLatest = editsFor(latest, candidates, base, edits);

  function change(base: Group, made: Edits) {
    const edits = withoutUndone(made, entriesOf(base));
    setDrafts((drafts) => {
      const next = new Map(drafts).set(base.id, { base, edits });
      if (Object.keys(edits).length === 0) next.delete(base.id);
      return next;
    });
  }

  return {
    base,
    edits,
    changes,
    isDirty: drafts.has(latest.id),
    isOvertaken: latest.version !== base.version,
    /** A newer version has every edit, as after a save whose reply was lost. */
    isSaved: latest.version !== base.version && Object.keys(withoutUndone(onLatest, entriesOf(latest))).length === 0,
    edit: (key: string, edit: Edit) => change(base, withEdit(edits, key, edit)),
    moveToLatest: () => change(latest, onLatest),
    discard: () => change(latest, {}),
  };
}
