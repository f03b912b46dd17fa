import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, body, eachPage, ifMatch, type Tagged } from "../api/client";
import { usePlane } from "../api/queries";
import type { FoundTenant, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton, type Closable } from "../ui/Dialog";
import { ChoicesField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { Notice, Remarks } from "../ui/Notice";
import { Table } from "../ui/Table";
import { Checked } from "./Checked";
import { useText } from "./text";

type Skipped = { folder: string; reason: string };
type Outcome = { adopted: number; skipped: Skipped[] };

const NOTHING_YET: Outcome = { adopted: 0, skipped: [] };
const spell = (skipped: Skipped[]) => skipped.map(({ folder, reason }) => `${folder}: ${reason}`);

export function Adoption({ plane: id }: { plane: string }) {
  const t = useText();
  const can = useCan();
  const [outcome, setOutcome] = useState(NOTHING_YET);
  const survey = useQuery({
    queryKey: ["adoption", id],
    queryFn: () => eachPage((query) => api.GET("/v1/app-planes/{id}/adoption", { params: { path: { id }, query } })),
    gcTime: 0,
    staleTime: "static",
  });
  const pages = survey.error ? [] : (survey.data ?? []);
  const found = pages.flatMap((page) => page.items);
  const isNews = ({ folder }: Skipped) => !outcome.skipped.some((it) => it.folder === folder);

  // Only the tenants on screen are named, a page at a time.
  async function adopt(form: Form) {
    const chosen = new Set(form.ticked("tenants"));
    setOutcome(NOTHING_YET);
    try {
      for (const { items } of pages) {
        const tenants = items.map((item) => item.tenant).filter((tenant) => chosen.has(tenant));
        if (tenants.length === 0) continue;
        const keys = tenants.map((tenant) => [tenant, form.text(`state_keys.${tenant}`)] as const);
        const input = { tenants, state_keys: Object.fromEntries(keys.filter(([, key]) => key)) };
        const done = await body(api.POST("/v1/app-planes/{id}/adopt", { params: { path: { id } }, body: input }));
        setOutcome(({ adopted, skipped }) => ({
          adopted: adopted + done.items.length,
          skipped: [...skipped, ...done.skipped],
        }));
      }
    } finally {
      await survey.refetch();
    }
  }

  return (
    <>
      <div className="row spread">
        <p className="muted">{t.adoptionHelp}</p>
        <DialogButton
          label={`${t.adopt(found.length)}…`}
          look="primary"
          hidden={found.length === 0 || !can("manage_tenants")}
          dialog={(close) => <AdoptDialog plane={id} ids={found.map((it) => it.tenant)} {...{ adopt, close }} />}
        />
      </div>
      {outcome.adopted > 0 && <Notice tone="good">{t.adopted(outcome.adopted)}</Notice>}
      <Remarks tone="bad" title={t.notAdopted} items={spell(outcome.skipped)} />
      <Checked query={survey}>
        {() => (found.length > 0 ? <Found tenants={found} /> : <Notice tone="info">{t.nothingToAdopt}</Notice>)}
      </Checked>
      <Remarks tone="warn" title={t.skipped} items={spell(pages.flatMap((page) => page.skipped).filter(isNews))} />
    </>
  );
}

type AdoptProps = Closable & { plane: string; ids: string[]; adopt: (form: Form) => Promise<void> };

function AdoptDialog({ plane, ids, adopt, close }: AdoptProps) {
  const t = useText();
  const can = useCan();
  const hasStates = !!usePlane(plane).data?.value.provisioner?.tenant_root && can("manage_planes");
  const [left, setLeft] = useState<string[]>([]);
  const chosen = ids.filter((id) => !left.includes(id));
  return (
    <Dialog
      title={t.adoption}
      submitLabel={t.adopt(chosen.length)}
      submit={adopt}
      blocked={chosen.length === 0}
      close={close}
    >
      <p>{t.adoptHelp}</p>
      <ChoicesField
        name="tenants"
        label={t.chooseTenants}
        options={ids}
        ticked={ids}
        onTick={(id, isTicked) => setLeft(isTicked ? left.filter((other) => other !== id) : [...left, id])}
      />
      {hasStates && <p className="muted">{t.stateKeyHelp}</p>}
      {hasStates && chosen.map((id) => <TextField key={id} name={`state_keys.${id}`} label={t.stateKeyOf(id)} />)}
    </Dialog>
  );
}

function Found({ tenants }: { tenants: FoundTenant[] }) {
  const t = useText();
  const differences = ({ exceptions }: FoundTenant) =>
    Object.entries(exceptions).map(([app, { is_use, tag }]) => {
      const state = is_use ? t.on : is_use === false && t.off;
      return `${app}: ${[state, tag].filter(Boolean).join(", ")}`;
    });
  return (
    <Table label={t.adoption} columns={[t.tenant, t.namespace, t.apps, t.differences]}>
      {tenants.map((found) => (
        <tr key={found.tenant}>
          <th scope="row">{found.tenant}</th>
          <td>{found.namespace}</td>
          <td>{found.apps.length}</td>
          <td className="prose">
            {differences(found).join("; ")}
            {found.notes.map((note) => (
              <small key={note}>{note}</small>
            ))}
          </td>
        </tr>
      ))}
    </Table>
  );
}

export function ForgetButton({ tenant: { value, etag } }: { tenant: Tagged<Tenant> }) {
  const t = useText();
  const [, navigate] = useLocation();
  async function forget() {
    await api.POST("/v1/tenants/{id}/forget", { params: { path: { id: value.id }, header: ifMatch(etag) } });
    navigate("/tenants");
  }
  const dialog = (close: () => void) => (
    <Dialog title={t.forgetTenant(value.id)} submitLabel={t.forget} submit={forget} close={close} danger>
      <p>{t.forgetHelp}</p>
    </Dialog>
  );
  return <DialogButton label={`${t.forget}…`} look="risky" dialog={dialog} />;
}
