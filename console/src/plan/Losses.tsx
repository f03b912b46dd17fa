import type { LossList } from "../api/types";
import { Remarks } from "../ui/Notice";
import { useText } from "./text";

export function Losses({ of: { lost_edits, lost_edit_count } }: { of: LossList }) {
  const t = useText();
  const edits = lost_edits.map(({ tenant, app, files }) => `${tenant}, ${app}: \`${files.join("`, `")}\``);
  const unlisted = lost_edit_count - edits.length;
  return <Remarks tone="warn" title={t.lostEdits} items={unlisted > 0 ? [...edits, t.andMore(unlisted)] : edits} />;
}

/** What the server had no time, no access or no room for. It comes first, since all below it may be too little. */
export function Gaps({ of: { unread, unlisted = 0 } }: { of: LossList & { unlisted?: number } }) {
  const t = useText();
  const items = [...(unlisted > 0 ? [t.unlisted(unlisted)] : []), ...(unread.length > 0 ? [t.unread, ...unread] : [])];
  return <Remarks tone="warn" title={t.incomplete} items={items} />;
}

/** For the change of a rollout that has started, where it is too late to confirm a removal. */
export function Unconfirmed({ of }: { of: LossList }) {
  const t = useText();
  return <Remarks tone="warn" title={t.unconfirmed} items={of.confirmations} />;
}
