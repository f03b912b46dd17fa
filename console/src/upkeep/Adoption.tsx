import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { useLocation } from "wouter";
import { api, body, eachPage, ifMatch, type Tagged } from "../api/client";
import type { FoundTenant, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Loaded } from "../ui/Loaded";
import { Notice, Remarks } from "../ui/Notice";
import { Table } from "../ui/Table";
import { useText } from "./text";

export function Adoption({ plane: id }: { plane: string }) {
  const t = useText();
  const can = useCan();
  const [adopted, setAdopted] = useState(0);
  const survey = useQuery({
    queryKey: ["adoption", id],
    queryFn: () => eachPage((query) => api.GET("/v1/app-planes/{id}/adoption", { params: { path: { id }, query } })),
    gcTime: 0,
    staleTime: "static",
  });
  const pages = survey.data ?? [];
  const found = pages.flatMap((page) => page.items);
  const skipped = pages.flatMap((page) => page.skipped).map(({ folder, reason }) => `${folder}: ${reason}`);

  // Only the tenants on screen are named, a page at a time.
  async function adopt() {
    try {
      for (const { items } of pages.filter((page) => page.items.length > 0)) {
        const input = { tenants: items.map((item) => item.tenant) };
        const done = await body(api.POST("/v1/app-planes/{id}/adopt", { params: { path: { id } }, body: input }));
        setAdopted((earlier) => earlier + done.items.length);
      }
    } finally {
      await survey.refetch();
    }
  }
  const dialog = (close: () => void) => (
    <Dialog title={t.adoption} submitLabel={t.adopt(found.length)} submit={adopt} close={close}>
      <p>{t.adoptHelp}</p>
    </Dialog>
  );

  return (
    <>
      <div className="row spread">
        <p className="muted">{t.adoptionHelp}</p>
        <DialogButton
          label={`${t.adopt(found.length)}…`}
          look="primary"
          hidden={found.length === 0 || !can("manage_tenants")}
          dialog={dialog}
        />
      </div>
      {adopted > 0 && <Notice tone="good">{t.adopted(adopted)}</Notice>}
      <Loaded query={survey}>
        {() => (found.length > 0 ? <Found tenants={found} /> : <Notice tone="info">{t.nothingToAdopt}</Notice>)}
      </Loaded>
      <Remarks tone="warn" title={t.skipped} items={skipped} />
    </>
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
