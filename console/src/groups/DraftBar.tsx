import { useEffect, useRef } from "react";
import { differencesBetween } from "../api/differences";
import type { Group } from "../api/types";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Differences } from "../ui/Differences";
import { Notice } from "../ui/Notice";
import { focusHeading } from "../ui/Page";
import { changesBetween, entriesOf } from "./appList";
import { ChangeList } from "./ChangeList";
import { FolderMoves } from "./FolderMoves";
import { switchApps, type Outcome } from "./saveGroup";
import { settingsOf } from "./settings";
import { useText } from "./text";
import type { Draft } from "./useDraft";

type Props = { draft: Draft; latest: Group; onSaved: (outcome: Outcome) => void };

/** Stays in view while there are unsaved edits. A refused save reads the group again, which shows the conflict. */
export function DraftBar({ draft, latest, onSaved }: Props) {
  const t = useText();
  // When the bar goes with the focus in it, the next job is at the top: propagating.
  useEffect(() => () => void (document.activeElement === document.body && focusHeading()), []);

  function finish(outcome: Outcome) {
    onSaved(outcome);
    draft.discard();
  }
  const save = async () => finish(await switchApps(draft.base, draft.changes));
  useEffect(() => {
    if (draft.isSaved) finish({ kind: "saved", version: latest.version });
  });

  if (draft.isSaved) return null;
  if (draft.isOvertaken) return <Conflict draft={draft} latest={latest} />;
  return (
    <div className="draft-bar card row spread">
      <strong role="status">{t.unsaved(draft.changes.length)}</strong>
      <div className="row">
        <button className="button" onClick={draft.discard}>
          {t.discard}
        </button>
        <DialogButton
          label={t.review}
          look="primary"
          dialog={(close) => (
            <Dialog title={t.reviewTitle(latest.id)} submitLabel={t.save} submit={save} close={close}>
              <ChangeList changes={draft.changes} />
              <FolderMoves group={draft.base} />
              <p className="muted">{t.switchHelp}</p>
            </Dialog>
          )}
        />
      </div>
    </div>
  );
}

function Conflict({ draft, latest }: Omit<Props, "onSaved">) {
  const t = useText();
  const bar = useRef<HTMLDivElement>(null);
  useEffect(() => bar.current?.focus({ preventScroll: true }), []);
  const settings = differencesBetween(settingsOf(draft.base), settingsOf(latest));
  const actions = (
    <>
      <button className="button" onClick={draft.discard}>
        {t.dropMine}
      </button>
      <button className="button primary" onClick={draft.moveToLatest}>
        {t.keepMine}
      </button>
    </>
  );
  return (
    <div ref={bar} className="draft-bar" tabIndex={-1}>
      <Notice tone="warn" title={t.conflict(latest.saved_by, latest.version)} actions={actions}>
        <p>{t.conflictHelp}</p>
        <ChangeList changes={changesBetween(entriesOf(draft.base), entriesOf(latest))} />
        {settings.length > 0 && <Differences of={settings} />}
      </Notice>
    </div>
  );
}
