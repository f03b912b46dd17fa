// A group's list of apps: its rows on screen, the edits to it, and how two lists differ.
import type { Candidate, DockerInfo, FolderApp, Group } from "../api/types";

/** An image with its tag, an app with its switch, or both where the app's folder is paired with the image. */
export type Entry = Pick<DockerInfo, "is_use" | "is_required" | "alias" | "template_dir"> & {
  key: string;
  repository_name?: string;
  tag?: string;
  /** Each of the app's images by name, with its repository, if it declares them. */
  images?: Map<string, string>;
  needs: string[];
};
export type Edit = Partial<Pick<Entry, "is_use" | "tag">>;
/** By key. An edit holds only what the user touched, so it can go on top of someone else's save. */
export type Edits = Record<string, Edit>;
/** `choices` are the registry's tags, newest first. */
export type RowImage = { name?: string; repository: string; tag: string; choices?: string[] };
export type AppRow = Entry & { candidate?: Candidate; tags: RowImage[] };
/** `was` is the tag before, or for a move the folder or the repository. */
export type Change = { kind: "on" | "off" | "tag" | "folder" | "repository"; entry: Entry; was?: string };

export const folderOf = (entry: Entry) => entry.template_dir ?? entry.key;

/** Its repository's name without the group's prefix. */
export const imageNameOf = ({ registry }: Group, { repository_name }: Pick<DockerInfo, "repository_name">) =>
  repository_name.slice(registry.prefix?.length).replace(/^\//, "");

/** No repository's name has a colon. */
const folderKey = (folder: string) => `app:${folder}`;
const isFolderKey = (key: string) => key.includes(":");
export const keyOf = (candidate: Candidate) => candidate.repository_name ?? folderKey(candidate.template_dir);
const hasKey = (key: string) => (entry: Entry) => entry.key === key;

export function entriesOf({ docker_infos, apps = [] }: { docker_infos: DockerInfo[]; apps?: FolderApp[] }): Entry[] {
  // All have the group's prefix, so the shortest that ends in an image's name is that image's.
  const repositories = docker_infos.map((info) => info.repository_name).sort((a, b) => a.length - b.length);
  const repositoryOf = (name: string) => [name, repositories.find((it) => it.endsWith(name)) ?? name] as const;
  const declared = ({ images, needs = [] }: DockerInfo["declares"] = {}) => {
    return { images: images && new Map(images.map(repositoryOf)), needs };
  };
  return [
    ...docker_infos.map((info) => {
      const is_use = info.is_use && Boolean(info.template_dir);
      return { ...info, key: info.repository_name, is_use, ...declared(info.declares) };
    }),
    ...apps.map((app) => ({ ...app, key: folderKey(app.name), template_dir: app.name, ...declared(app.declares) })),
  ];
}

/** The same as the body of a save. */
export function listOf(entries: Entry[]) {
  return {
    docker_infos: entries.flatMap(({ repository_name, tag, is_use }) =>
      repository_name ? [{ repository_name, tag, is_use }] : [],
    ),
    apps: entries.flatMap((it) => (it.repository_name ? [] : [{ name: folderOf(it), is_use: it.is_use }])),
  };
}

/** The saved entries with the edits made, and then the candidates that the edits bring in. */
export function applyEdits(saved: Entry[], candidates: Candidate[], edits: Edits): Entry[] {
  const isWanted = (edit: Edit = {}) => edit.is_use ?? edit.tag !== undefined;
  const added = unlisted(saved, candidates).filter((entry) => isWanted(edits[entry.key]));
  return [...saved, ...added].map((entry) => ({ ...entry, ...edits[entry.key] }));
}

function unlisted(saved: Entry[], candidates: Candidate[]): Entry[] {
  const found = new Map<string, Entry>();
  const off = { is_use: false, is_required: false, needs: [] };
  for (const { repository_name, tags } of candidates.flatMap((candidate) => candidate.images))
    found.set(repository_name, { ...off, key: repository_name, repository_name, tag: tags[0] });
  for (const candidate of candidates) {
    const { alias, template_dir, is_required, needs } = candidate;
    const repository_name = candidate.repository_name ?? undefined;
    const isDeclared = candidate.images.length > 0 || !repository_name;
    const images = isDeclared ? new Map(candidate.images.map((it) => [it.name, it.repository_name])) : undefined;
    const own = { key: keyOf(candidate), repository_name, tag: repository_name && candidate.tags[0] };
    found.set(own.key, { ...off, ...own, alias, template_dir, is_required, images, needs });
  }
  return [...found.values()].filter((entry) => !saved.some(hasKey(entry.key)));
}

/** A row for every app and every candidate. A candidate's alias and lock are newer than the saved entry's. */
export function appRows(saved: Entry[], candidates: Candidate[], edits: Edits): AppRow[] {
  const entries = [...saved, ...unlisted(saved, candidates)].map((entry) => ({ ...entry, ...edits[entry.key] }));
  const offered = candidates.flatMap((candidate) => [candidate, ...candidate.images]);
  const image = (repository: string, name?: string): RowImage => {
    const choices = offered.find((it) => it.repository_name === repository)?.tags;
    return { name, repository, tag: entries.find(hasKey(repository))?.tag ?? "", choices };
  };
  const declared = new Set(entries.flatMap((entry) => [...(entry.images?.values() ?? [])]));
  const apps = entries.filter((entry) => entry.template_dir ?? !declared.has(entry.key));
  const rows = apps.map((entry) => {
    const candidate = candidates.find((it) => keyOf(it) === entry.key);
    const { alias, is_required } = candidate ?? entry;
    const tags = entry.images ? [...entry.images].map(([name, it]) => image(it, name)) : [image(entry.key)];
    return { ...entry, alias, is_required, candidate, tags };
  });
  return rows.sort((a, b) => folderOf(a).localeCompare(folderOf(b)));
}

/** With `edits`, a tag that was picked for an image that is new to the list is a change too. */
export function changesBetween(before: Entry[], after: Entry[], edits: Edits = {}): Change[] {
  // Under another registry prefix an app has another key, and the same folder.
  const gone = before.filter((entry) => !after.some(hasKey(entry.key)));
  const oldOf = ({ key, template_dir }: Entry) =>
    before.find(hasKey(key)) ?? gone.find((it) => template_dir && it.template_dir === template_dir);
  const changed = after.flatMap((entry): Change[] => {
    const old = oldOf(entry);
    const was = old && old.tag !== entry.tag ? old.tag : undefined;
    if (entry.is_use !== (old?.is_use ?? false)) return [{ kind: entry.is_use ? "on" : "off", entry, was }];
    const changes: Change[] = (was ?? (!old && edits[entry.key]?.tag)) ? [{ kind: "tag", entry, was }] : [];
    if (!old?.is_use) return changes;
    if (old.template_dir !== entry.template_dir) changes.push({ kind: "folder", entry, was: folderOf(old) });
    if (old.repository_name && entry.repository_name && old.key !== entry.key)
      changes.push({ kind: "repository", entry, was: old.repository_name });
    return changes;
  });
  const dropped = gone.filter((entry) => entry.is_use && !after.some((it) => oldOf(it) === entry));
  return [...changed, ...dropped.map((entry): Change => ({ kind: "off", entry }))];
}

export const withEdit = (edits: Edits, key: string, edit: Edit): Edits => ({
  ...edits,
  [key]: { ...edits[key], ...edit },
});

/** Edits made on `base`, for the images of the same names in `latest`, whose registry prefix may be another. */
export function editsFor(latest: Group, candidates: Candidate[], base: Group, edits: Edits): Edits {
  if (latest.registry.prefix === base.registry.prefix) return edits;
  const saved = entriesOf(latest);
  const repositories = [...saved, ...unlisted(saved, candidates)].flatMap((entry) => entry.repository_name ?? []);
  const nameIn = (group: Group, repository_name: string) => imageNameOf(group, { repository_name });
  const moved = (key: string) =>
    isFolderKey(key) ? key : (repositories.find((it) => nameIn(latest, it) === nameIn(base, key)) ?? key);
  return Object.fromEntries(Object.entries(edits).map(([key, edit]) => [moved(key), edit]));
}

/** Forgets what was set back to its saved value, which would otherwise undo someone else's later save. */
export function withoutUndone(edits: Edits, saved: Entry[]): Edits {
  const kept: Edits = {};
  for (const [key, { is_use, tag }] of Object.entries(edits)) {
    const old = saved.find(hasKey(key));
    const isSwitched = is_use !== undefined && is_use !== (old?.is_use ?? false);
    const isRetagged = tag !== undefined && (old ? tag !== old.tag : is_use !== false);
    if (isSwitched || isRetagged) kept[key] = { ...(isSwitched && { is_use }), ...(isRetagged && { tag }) };
  }
  return kept;
}

/** What a rollback or an exception can be for: each app's folder, and each image that has none. */
export function namesIn(entries: Entry[]) {
  const hasNoFolder = ([, repository]: [string, string]) => !entries.find(hasKey(repository))?.template_dir;
  const images = entries.flatMap((entry) => [...(entry.images ?? [])].filter(hasNoFolder).map(([name]) => name));
  return [...new Set([...entries.flatMap((entry) => entry.template_dir ?? []), ...images])].sort();
}
