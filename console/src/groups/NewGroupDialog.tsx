import { useState } from "react";
import { api, body, ifAbsent } from "../api/client";
import type { Candidate, Excluded } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { IdField, SettingsFields } from "../ui/Field";
import type { Form } from "../ui/form";
import { Notice } from "../ui/Notice";
import { applyEdits, appRows, keyOf, listOf, withEdit, type Edits } from "./appList";
import { AppTable, ExcludedTable } from "./AppTable";
import { readSources, SourceFields } from "./SourceFields";
import { useText } from "./text";

export function NewGroupButton() {
  const t = useText();
  const can = useCan();
  if (!can("save_groups") || !can("set_sources")) return null;
  return (
    <DialogButton label={t.newGroup} icon="plus" look="primary" dialog={(close) => <NewGroupDialog close={close} />} />
  );
}

const scrollTo = (element: HTMLElement | null) => element?.scrollIntoView();

/** Submitted twice: first to find the candidates of the sources, then to create the group with those chosen. */
function NewGroupDialog({ close }: Closable) {
  const t = useText();
  const [found, setFound] = useState<{ items: Candidate[]; excluded: Excluded[] }>();
  const [edits, setEdits] = useState<Edits>({});

  async function submit(form: Form) {
    const { template, registry } = readSources(form);
    if (!found) {
      const candidates = await body(api.GET("/v1/candidates", { params: { query: { ...template, ...registry } } }));
      const required = candidates.items.filter((candidate) => candidate.is_required);
      setEdits(Object.fromEntries(required.map((candidate) => [keyOf(candidate), { is_use: true }])));
      setFound(candidates);
      return "stay-open";
    }
    await api.PUT("/v1/app-groups/{id}", {
      params: { path: { id: form.text("id") }, header: ifAbsent },
      body: { template, registry, ...listOf(applyEdits([], found.items, edits)), ...form.settings() },
    });
  }

  return (
    <Dialog title={t.newGroup} submitLabel={found ? t.create : t.findApps} submit={submit} close={close} wide>
      <IdField />
      <div className="stack" onInput={() => setFound(undefined)}>
        <SourceFields />
      </div>
      <SettingsFields />
      {found && (
        <div ref={scrollTo} className="stack">
          {found.items.length === 0 ? (
            <Notice tone="warn">{t.noCandidates}</Notice>
          ) : (
            <AppTable
              rows={appRows([], found.items, edits)}
              onEdit={(key, edit) => setEdits(withEdit(edits, key, edit))}
            />
          )}
          <ExcludedTable excluded={found.excluded} />
        </div>
      )}
    </Dialog>
  );
}
