import type { LossList } from "../api/types";
import { Remarks } from "../ui/Notice";
import { useText } from "./text";

export function Losses({ of: { lost_edits, lost_edit_count, unread } }: { of: LossList }) {
  const t = useText();
  const edits = lost_edits.map(({ tenant, app, files }) => `${tenant}, ${app}: \`${files.join("`, `")}\``);
  const unlisted = lost_edit_count - edits.length;
  return (
    <>
      <Remarks tone="warn" title={t.lostEdits} items={unlisted > 0 ? [...edits, t.andMore(unlisted)] : edits} />
      <Remarks tone="warn" title={t.unread} items={unread} />
    </>
  );
}
