// A group's list of apps: its rows on screen, the edits to it, and how two lists differ.
import type { Candidate, DockerInfo } from "../api/types";

type Entry = Pick<DockerInfo, "repository_name" | "tag" | "is_use" | "is_required" | "alias" | "template_dir">;
export type Edit = Partial<Pick<Entry, "is_use" | "tag">>;
/** By repository name. An edit holds only what the user touched, so it can go on top of someone else's save. */
export type Edits = Record<string, Edit>;
export type AppRow = Entry & { candidate?: Candidate };
export type Change = { kind: "on" | "off" | "tag"; entry: Entry; oldTag?: string };

export const folderOf = (entry: Entry) => entry.template_dir ?? entry.repository_name;

const sameApp = (one: { repository_name: string }) => (other: { repository_name: string }) =>
  one.repository_name === other.repository_name;

/** The saved entries with the edits made, and then the candidates that the edits bring in. */
export function applyEdits(saved: Entry[], candidates: Candidate[], edits: Edits): Entry[] {
  const added = unlisted(saved, candidates).filter((entry) => edits[entry.repository_name]?.is_use);
  return [...saved, ...added].map((entry) => ({ ...entry, ...edits[entry.repository_name] }));
}

function unlisted(saved: Entry[], candidates: Candidate[]): Entry[] {
  return candidates
    .filter((candidate) => !saved.some(sameApp(candidate)))
    .map(({ repository_name, alias, template_dir, is_required, tags }) => {
      return { repository_name, alias, template_dir, is_required, tag: tags[0] ?? "", is_use: false };
    });
}

/** A row for every entry and every candidate. A candidate's alias and lock are newer than the saved entry's. */
export function appRows(saved: Entry[], candidates: Candidate[], edits: Edits): AppRow[] {
  const rows = [...saved, ...unlisted(saved, candidates)].map((entry) => {
    const candidate = candidates.find(sameApp(entry));
    const { alias, is_required } = candidate ?? entry;
    return { ...entry, ...edits[entry.repository_name], alias, is_required, candidate };
  });
  return rows.sort((a, b) => folderOf(a).localeCompare(folderOf(b)));
}

export function changesBetween(before: Entry[], after: Entry[]): Change[] {
  const changed = after.flatMap((entry): Change[] => {
    const old = before.find(sameApp(entry));
    const oldTag = old && old.tag !== entry.tag ? old.tag : undefined;
    if (entry.is_use !== (old?.is_use ?? false)) return [{ kind: entry.is_use ? "on" : "off", entry, oldTag }];
    return oldTag ? [{ kind: "tag", entry, oldTag }] : [];
  });
  const dropped = before.filter((entry) => entry.is_use && !after.some(sameApp(entry)));
  return [...changed, ...dropped.map((entry): Change => ({ kind: "off", entry }))];
}

export const withEdit = (edits: Edits, repository: string, edit: Edit): Edits => ({
  ...edits,
  [repository]: { ...edits[repository], ...edit },
});

/** Forgets what was set back to its saved value, which would otherwise undo someone else's later save. */
export function withoutUndone(edits: Edits, saved: Entry[]): Edits {
  const kept: Edits = {};
  for (const [repository_name, { is_use, tag }] of Object.entries(edits)) {
    const old = saved.find(sameApp({ repository_name }));
    const isSwitched = is_use !== undefined && is_use !== (old?.is_use ?? false);
    const isRetagged = tag !== undefined && (old ? tag !== old.tag : isSwitched);
    if (isSwitched || isRetagged) kept[repository_name] = { ...(isSwitched && { is_use }), ...(isRetagged && { tag }) };
  }
  return kept;
}
