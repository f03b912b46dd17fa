import { useCandidates, useImageSettings } from "../api/queries";
import type { Group } from "../api/types";
import { Notice } from "../ui/Notice";
import { changesBetween, entriesOf, keyOf, type Entry } from "./appList";
import { ChangeList } from "./ChangeList";
import { useText } from "./text";

/** The running apps that the image settings now pair with another folder. Any save of the group takes that up. */
export function FolderMoves({ group }: { group: Group }) {
  const t = useText();
  const [candidates, settings] = [useCandidates(group.id).data?.items, useImageSettings().data];

  function asPairedNow(entry: Entry): Entry {
    const candidate = candidates?.find((it) => keyOf(it) === entry.key);
    if (!candidate || !settings) return entry;
    const isNamed = settings.some(({ name, template_dir }) => name === candidate.name && template_dir);
    // Of the two default folders, an app keeps the one that it runs from.
    const stays = !isNamed && [candidate.name, `${candidate.name}-back`].includes(entry.template_dir ?? "");
    return stays ? entry : { ...entry, template_dir: candidate.template_dir };
  }

  const saved = entriesOf(group);
  const moves = changesBetween(saved, saved.map(asPairedNow));
  if (moves.length === 0) return null;
  return (
    <Notice tone="warn" title={t.foldersMove}>
      <ChangeList changes={moves} />
      <p>{t.foldersMoveHelp}</p>
    </Notice>
  );
}
