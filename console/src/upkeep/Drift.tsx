import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { Link } from "wouter";
import { api, eachPage } from "../api/client";
import { useCan } from "../auth/session";
import { wordFor } from "../i18n/dictionary";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { Notice, Remarks } from "../ui/Notice";
import { Facts } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { Checked } from "./Checked";
import { driftCheck, verdictOf, type DriftReport } from "./driftCheck";
import { useText } from "./text";

export function Drift({ plane: id }: { plane: string }) {
  const t = useText();
  const can = useCan();
  const drift = useQuery(driftCheck(id));
  const report = drift.error ? undefined : drift.data;
  const [fixed, setFixed] = useState<DriftReport>();
  const fixable = report?.items.filter((item) => item.fixable) ?? [];
  async function fix() {
    await eachPage((query) => api.POST("/v1/app-planes/{id}/drift/fix", { params: { path: { id }, query } }));
    setFixed(report);
  }
  return (
    <>
      <div className="row">
        <button className="button" disabled={drift.isFetching} onClick={() => void drift.refetch()}>
          {t.compareAgain}
        </button>
        <DialogButton
          label={`${t.fixDrift}…`}
          look="primary"
          hidden={fixable.length === 0 || fixed === report || !can("manage_tenants")}
          dialog={(close) => <FixDialog items={fixable} {...{ fix, close }} />}
        />
        {report && (
          <small>
            {t.comparedAt} <Time at={report.at} />
          </small>
        )}
      </div>
      {report && fixed === report && <Notice tone="info">{t.fixStarted}</Notice>}
      <Checked query={drift}>
        {({ items, unread, busy, notes }) => (
          <>
            <Remarks tone="bad" title={t.unread} items={unread} />
            {busy.length > 0 && <Notice tone="warn">{t.busy(busy.length)}</Notice>}
            {items.length === 0 && verdictOf(drift) === "clean" && <Notice tone="good">{t.noDrift}</Notice>}
            {items.length > 0 && <Findings items={items} label={t.drift} />}
            <Remarks tone="info" items={notes} />
          </>
        )}
      </Checked>
    </>
  );
}

type Items = { items: DriftReport["items"] };

function FixDialog({ items, fix, close }: Closable & Items & { fix: () => Promise<void> }) {
  const t = useText();
  const tenants = new Set(items.flatMap((item) => item.tenant ?? []));
  return (
    <Dialog title={t.fixDrift} submitLabel={t.fixDrift} submit={fix} close={close} wide>
      <Facts large facts={[[t.tenantsMended, tenants.size]]} />
      <Findings items={items} label={t.fixDrift} />
      <p className="muted">{t.fixHelp}</p>
    </Dialog>
  );
}

function Findings({ items, label }: Items & { label: string }) {
  const t = useText();
  return (
    <Table label={label} columns={[t.tenant, t.kind, t.detail, t.fixable]}>
      {items.map(({ tenant, kind, subject, detail, fixable }, index) => (
        <tr key={index}>
          <td>{tenant && kind !== "orphan_tenant" ? <Link href={`/tenants/${tenant}`}>{tenant}</Link> : tenant}</td>
          <td>{wordFor(t.kinds, kind)}</td>
          <td className="prose">
            <code>{subject}</code>
            <small>{detail}</small>
          </td>
          <td>{fixable ? t.yes : t.no}</td>
        </tr>
      ))}
    </Table>
  );
}
