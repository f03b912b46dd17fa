import { useQueries } from "@tanstack/react-query";
import { candidatesOf, useGroups } from "../api/queries";

export type Known = ReturnType<typeof useKnown>;

const sorted = (names: string[]) => [...new Set(names)].sort();

/** The images and the folders that the groups' registries and templates have. */
export function useKnown() {
  const groups = useGroups();
  const reads = useQueries({ queries: (groups.data ?? []).map(({ id }) => candidatesOf(id)) });
  const apps = reads.flatMap(({ data }) => data?.items ?? []);
  const excluded = reads.flatMap(({ data }) => data?.excluded ?? []);
  const others = (kind: string) => excluded.filter((it) => it.kind === kind).map((it) => it.name);
  return {
    images: sorted([...apps.flatMap((app) => [app, ...app.images]).map((it) => it.name), ...others("image")]),
    folders: sorted([...apps.map((app) => app.template_dir), ...others("folder")]),
    /** Otherwise a name that is not here may still be an image's. */
    isComplete: reads.length > 0 && reads.every((read) => read.data),
  };
}
