import { useState } from "react";
import { useWrite } from "../api/cache";
import { useCandidates, useGroup } from "../api/queries";
import type { Group } from "../api/types";
import { useCan } from "../auth/session";
import { Deployments } from "../pipeline/Deployments";
import { PlanButtons } from "../plan/PlanDialog";
import { PlanTab } from "../plan/PlanTab";
import { RollbackDialog } from "../rollouts/RollbackDialog";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Loaded, Loading } from "../ui/Loaded";
import { ErrorNotice, Notice } from "../ui/Notice";
import { Page, Tabs } from "../ui/Page";
import { Time } from "../ui/Time";
import { NewerFix } from "../upkeep/NewerFix";
import { TemplateChecks, Warnings } from "../upkeep/TemplateChecks";
import { appRows, entriesOf } from "./appList";
import { AppTable, ExcludedTable } from "./AppTable";
import { DraftBar } from "./DraftBar";
import { FolderMoves } from "./FolderMoves";
import { FreezeButton, FreezeNotice } from "./Freeze";
import { GroupHistory } from "./GroupHistory";
import { GroupSettingsDialog } from "./GroupSettingsDialog";
import { ReleaseNotice, VersionStanding } from "./Release";
import { refreshTemplate, type Outcome } from "./saveGroup";
import { StrategyDialog } from "./StrategyDialog";
import { useText } from "./text";
import { TiersDialog } from "./TiersDialog";
import { useDraft } from "./useDraft";

export function GroupPage({ id, tab }: { id: string; tab?: string }) {
  const t = useText();
  const group = useGroup(id);
  if (group.data) return <GroupEditor group={group.data} refreshError={group.error} tab={tab} />;
  return (
    <Page title={id} parent={{ href: "/groups", label: t.groups }}>
      <Loaded query={group}>{() => null}</Loaded>
    </Page>
  );
}

function GroupEditor({ group, refreshError, tab }: { group: Group; refreshError: Error | null; tab?: string }) {
  const t = useText();
  const can = useCan(group.id);
  const { id } = group;
  const candidates = useCandidates(id);
  const offered = candidates.data?.items ?? [];
  const draft = useDraft(group, offered);
  const [outcome, setOutcome] = useState<Outcome>();
  async function refreshNow() {
    setOutcome(undefined);
    setOutcome(await refreshTemplate(group));
  }
  const refresh = useWrite(refreshNow);
  const source = group.promote_from;

  const help = (
    <>
      {t.savedBy(group.saved_by)} · <Time at={group.saved_at} /> · {t.template}{" "}
      <code>
        {group.template.ref}@{group.template.commit.slice(0, 7)}
      </code>
    </>
  );
  // These act on the saved version, which is not what is on screen while there are edits.
  const actions = (
    <>
      {can("save_groups") && source && (
        <DialogButton
          label={`${t.refresh}…`}
          disabled={draft.isDirty}
          dialog={(close) => (
            <Dialog title={t.refreshTitle(id)} submitLabel={t.refresh} submit={refreshNow} close={close} danger>
              <p>{t.refreshSkips(source, group.template.ref)}</p>
            </Dialog>
          )}
        />
      )}
      {can("save_groups") && !source && (
        <button className="button" disabled={draft.isDirty || refresh.isPending} onClick={() => refresh.mutate()}>
          {t.refresh}
        </button>
      )}
      {can("save_groups") && (
        <DialogButton
          label={t.settings}
          disabled={draft.isDirty}
          dialog={(close) => <GroupSettingsDialog group={group} onSaved={setOutcome} close={close} />}
        />
      )}
      {can("save_groups") && (
        <DialogButton
          label={t.strategy}
          disabled={draft.isDirty}
          dialog={(close) => <StrategyDialog group={group} onSaved={setOutcome} close={close} />}
        />
      )}
      <DialogButton
        label={t.tiers}
        hidden={!can("save_groups")}
        disabled={draft.isDirty}
        dialog={(close) => <TiersDialog group={group} onSaved={setOutcome} close={close} />}
      />
      <FreezeButton group={id} />
      <DialogButton
        label={`${t.rollBack}…`}
        look="risky"
        hidden={!can("propagate")}
        disabled={draft.isDirty}
        dialog={(close) => <RollbackDialog group={id} close={close} />}
      />
      <PlanButtons group={id} disabled={draft.isDirty} />
    </>
  );
  const badge = (
    <>
      <span className="badge">v{group.version}</span>
      <VersionStanding group={group} />
    </>
  );

  return (
    <Page title={id} parent={{ href: "/groups", label: t.groups }} {...{ badge, help, actions }}>
      <ErrorNotice error={refreshError} />
      <FreezeNotice group={id} />
      {outcome?.version === group.version && !draft.isDirty && (
        <Notice tone={outcome.kind === "saved" ? "good" : "info"} title={t.outcomes[outcome.kind](outcome.version)} />
      )}
      <ErrorNotice error={refresh.error} />
      <ReleaseNotice group={group} />
      <FolderMoves group={group} />
      <NewerFix group={group} />
      <Warnings group={id} warnings={group.warnings} />
      <Tabs
        tabs={{
          [`/groups/${id}`]: t.apps,
          [`/groups/${id}/plan`]: t.plan,
          [`/groups/${id}/checks`]: t.findings,
          [`/groups/${id}/deployments`]: t.deployments,
          [`/groups/${id}/history`]: t.history,
        }}
      />
      {tab === "history" ? (
        <GroupHistory group={group} />
      ) : tab === "deployments" ? (
        <Deployments group={id} />
      ) : tab === "checks" ? (
        <TemplateChecks key={group.version} group={id} />
      ) : tab === "plan" ? (
        <PlanTab key={group.version} group={id} />
      ) : candidates.isPending ? (
        <Loading />
      ) : (
        <>
          <ErrorNotice error={candidates.error} retry={candidates.refetch} />
          <AppTable
            rows={appRows(entriesOf(draft.base), offered, draft.edits)}
            edits={draft.edits}
            onEdit={can("save_groups") && candidates.data ? draft.edit : undefined}
          />
          <ExcludedTable excluded={candidates.data?.excluded ?? []} />
        </>
      )}
      {draft.isDirty && <DraftBar draft={draft} latest={group} onSaved={setOutcome} />}
    </Page>
  );
}
