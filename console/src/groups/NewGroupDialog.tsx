import { useState, type MouseEvent } from "react";
import { flushSync } from "react-dom";
import { api, body, ifAbsent } from "../api/client";
import type { Candidate, Excluded, Group } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { IdField, SettingsFields } from "../ui/Field";
import type { Form } from "../ui/form";
import { Notice, Quoting } from "../ui/Notice";
import { applyEdits, appRows, keyOf, listOf, withEdit, type Edits, type Entry } from "./appList";
import { AppTable, ExcludedTable } from "./AppTable";
import { readSources, SourceFields } from "./SourceFields";
import { useText } from "./text";
import { unsetBy } from "./unset";

export function NewGroupButton() {
  const t = useText();
  const can = useCan();
  if (!can("save_groups") || !can("set_sources")) return null;
  return (
    <DialogButton label={t.newGroup} icon="plus" look="primary" dialog={(close) => <NewGroupDialog close={close} />} />
  );
}

const scrollTo = (element: HTMLElement | null) => element?.scrollIntoView();

type Found = { items: Candidate[]; excluded: Excluded[]; template?: Group["template"] };

/** Submitted twice: first to find the candidates of the sources, then to create the group with those chosen. */
function NewGroupDialog({ close }: Closable) {
  const t = useText();
  const [found, setFound] = useState<Found>();
  const [edits, setEdits] = useState<Edits>({});
  const chosen = applyEdits([], found?.items ?? [], edits);

  function create(form: Form, apps: Entry[], query: { dry_run?: boolean } = {}) {
    const params = { path: { id: form.text("id") }, header: ifAbsent, query };
    return api.PUT("/v1/app-groups/{id}", {
      params,
      body: { ...readSources(form), ...listOf(apps), ...form.settings() },
    });
  }

  async function find(form: Form) {
    const { template, registry } = readSources(form);
    const candidates = await body(api.GET("/v1/candidates", { params: { query: { ...template, ...registry } } }));
    const required = candidates.items.filter((candidate) => candidate.is_required);
    const edits = Object.fromEntries(required.map((candidate) => [keyOf(candidate), { is_use: true }]));
    setEdits(edits);
    setFound(candidates);
    // Only a saved group tells which values each folder reads, so this asks what a save would give.
    const tried = await body(create(form, applyEdits([], candidates.items, edits), { dry_run: true }));
    setFound((found) => (found === candidates ? { ...candidates, template: tried.template } : found));
    return "stay-open";
  }

  function findAgain({ currentTarget: { form } }: MouseEvent<HTMLButtonElement>) {
    flushSync(() => setFound(undefined));
    form?.requestSubmit();
  }

  const lookAgain = (
    <button type="button" className="button" onClick={findAgain}>
      {t.lookAgain}
    </button>
  );
  return (
    <Dialog
      title={t.newGroup}
      submitLabel={found ? t.create : t.findApps}
      submit={found ? (form) => create(form, chosen) : find}
      close={close}
      wide
    >
      <IdField />
      <div className="stack" onInput={() => setFound(undefined)}>
        <SourceFields />
      </div>
      {found && (
        <div ref={scrollTo} className="stack">
          {found.items.every(({ tags }) => tags.length === 0) && (
            <Notice tone="warn" title={t.noCandidates} actions={lookAgain}>
              <p>
                <Quoting text={t.noCandidatesHelp} />
              </p>
            </Notice>
          )}
          {found.items.length > 0 && (
            <AppTable
              rows={appRows([], found.items, edits)}
              onEdit={(key, edit) => setEdits(withEdit(edits, key, edit))}
            />
          )}
        </div>
      )}
      <SettingsFields asked={found?.template && unsetBy([], found.template, chosen)} />
      <ExcludedTable excluded={found?.excluded ?? []} />
    </Dialog>
  );
}
