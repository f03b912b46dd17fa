import { usePages } from "../api/cache";
import { api } from "../api/client";
import type { Group, GroupSave } from "../api/types";
import { useCan } from "../auth/session";
import { RollbackDialog } from "../rollouts/RollbackDialog";
import { DialogButton } from "../ui/Dialog";
import { Loaded, MorePages } from "../ui/Loaded";
import { Time } from "../ui/Time";
import { changesBetween, entriesOf } from "./appList";
import { ChangeList } from "./ChangeList";
import { VersionStanding } from "./Release";
import { useText } from "./text";

const entriesBefore = (save: GroupSave) =>
  entriesOf({ docker_infos: save.docker_infos_before, apps: save.apps_before });

export function GroupHistory({ group }: { group: Group }) {
  const t = useText();
  const can = useCan(group.id);
  const { id } = group;
  const history = usePages(["group-history", id, group.version], (query) =>
    api.GET("/v1/app-groups/{id}/history", { params: { path: { id }, query } }),
  );
  return (
    <Loaded query={history}>
      {(saves) => (
        <>
          <ol className="card entries">
            {saves.map((save, index) => {
              // An entry holds the list before its save, so the list after it is in the next newer one.
              const newer = saves[index - 1];
              const after = newer ? entriesBefore(newer) : entriesOf(group);
              return (
                save.version <= group.version && (
                  <li key={save.version} className="stack tight">
                    <div className="row">
                      <h2>v{save.version}</h2>
                      <VersionStanding group={group} version={save.version} />
                      <span className="muted">
                        {t.savedBy(save.saved_by)} · <Time at={save.saved_at} />
                      </span>
                      <DialogButton
                        label={t.rollBackTo(save.version)}
                        look="quiet"
                        hidden={save.version === group.version || !can("propagate")}
                        dialog={(close) => <RollbackDialog group={id} version={save.version} close={close} />}
                      />
                    </div>
                    <ChangeList changes={changesBetween(entriesBefore(save), after)} />
                    <small>{save.summary}</small>
                  </li>
                )
              );
            })}
          </ol>
          <MorePages query={history} />
        </>
      )}
    </Loaded>
  );
}
