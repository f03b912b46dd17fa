import { useState } from "react";
import { api, body } from "../api/client";
import { useGroup } from "../api/queries";
import type { Side } from "../api/types";
import { entriesOf, namesIn } from "../groups/appList";
import { LaunchDialog, type Agreement } from "../plan/LaunchDialog";
import { SideField } from "../plan/SideField";
import type { Closable } from "../ui/Dialog";
import { SelectField } from "../ui/Field";
import { useText } from "./text";
import { versionsBefore } from "./versions";

/** `rollout` must still be the group's newest. `version` and `app` are only the first choices. */
type Props = Closable & { group: string; rollout?: string; version?: number; app?: string };

export function RollbackDialog({ group: id, rollout, close, ...first }: Props) {
  const t = useText();
  const group = useGroup(id).data;
  const [version, setVersion] = useState(first.version);
  const [app, setApp] = useState(first.app);
  const [take, setTake] = useState<Side>();
  const scope = { version, app, take };
  const apps = group ? namesIn(entriesOf(group)) : [];
  const earlier = versionsBefore(group?.version);

  const start = (agreement: Agreement) =>
    body(
      api.POST("/v1/app-groups/{id}/rollback", { params: { path: { id } }, body: { ...scope, ...agreement, rollout } }),
    );

  return (
    <LaunchDialog
      group={id}
      kind={{ rollback: true, ...scope }}
      title={t.rollBackTitle(id, version)}
      submitLabel={() => t.rollBack}
      {...{ start, close }}
    >
      <p className="muted">
        {t.rollBackHelp} <strong>{t.volumesStayLost}</strong>
      </p>
      <div className="columns">
        <SelectField
          label={t.whatGoesBack}
          options={[...new Set(["", ...apps, first.app ?? ""])]}
          names={{ "": t.everything }}
          required={false}
          value={app ?? ""}
          onChange={({ target }) => setApp(target.value || undefined)}
        />
        <SelectField
          label={t.backTo}
          options={["", ...earlier.options]}
          names={{ ...earlier.names, "": app ? t.beforeLastChange : t.beforeRollout }}
          required={false}
          value={version ?? ""}
          onChange={({ target }) => setVersion(Number(target.value) || undefined)}
        />
      </div>
      <SideField side={take} onChange={setTake} isRollback />
    </LaunchDialog>
  );
}
