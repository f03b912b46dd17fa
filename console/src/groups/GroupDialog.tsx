// What the dialogs that edit a group share.
import type { ReactNode } from "react";
import { api, byVersion } from "../api/client";
import { readGroup } from "../api/queries";
import type { Group, GroupInput } from "../api/types";
import { Dialog, type Closable } from "../ui/Dialog";
import type { Form } from "../ui/form";
import { useEdit } from "../ui/opening";
import { entriesOf, folderOf } from "./appList";
import { FolderMoves } from "./FolderMoves";
import { outcomeOf, type Outcome } from "./saveGroup";
import { settingsOf } from "./settings";
import { useText } from "./text";

export type GroupDialogProps = Closable & { group: Group; onSaved: (outcome: Outcome) => void };

const access = {
  read: ({ id }: Group) => readGroup(id),
  outline: (group: Group) => ({
    ...settingsOf(group),
    switches: Object.fromEntries(entriesOf(group).map((it) => [folderOf(it), { is_use: it.is_use, tag: it.tag }])),
  }),
};

type Props = GroupDialogProps & {
  title: string;
  wide?: boolean;
  /** The fields that the form edits, as it has them now. */
  read: (form: Form) => Partial<GroupInput>;
  /** What else those fields need changed. `edited` is `before` with them. */
  complete?: (edited: Group, before: Group, form: Form) => GroupInput;
  children: ReactNode;
};

/** The group's whole body goes back, so fields that this page does not know survive. */
export function GroupDialog({ group, onSaved, read, complete, children, ...dialog }: Props) {
  const t = useText();
  const { seen = group, save } = useEdit(byVersion(group), access);

  async function submit(form: Form) {
    const saved = await save(read(form), (edited, header) => {
      const body = complete?.(edited, seen, form) ?? edited;
      return api.PUT("/v1/app-groups/{id}", { params: { path: { id: group.id }, header }, body });
    });
    onSaved(outcomeOf(seen, saved));
  }

  return (
    <Dialog {...dialog} submitLabel={t.save} submit={submit}>
      {children}
      <FolderMoves group={seen} />
      <p className="muted">
        {seen.promote_from ? t.promotedSaveHelp(seen.promote_from) : t.saveHelp(seen.template.ref)}
      </p>
    </Dialog>
  );
}
