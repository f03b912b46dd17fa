import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, body } from "../api/client";
import type { Deployment } from "../api/types";
import { useCan } from "../auth/session";
import { Dialog, DialogButton } from "../ui/Dialog";
import { Empty, Loaded } from "../ui/Loaded";
import { Quoting } from "../ui/Notice";
import { Status } from "../ui/Status";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { Tags } from "./Tags";
import { useText } from "./text";
import { POLL_MS } from "./usePipeline";

/** A group's last deployments, newest first. */
export function Deployments({ group: id }: { group: string }) {
  const t = useText();
  const query = useQuery({
    queryKey: ["deployments", id],
    queryFn: () => body(api.GET("/v1/app-groups/{id}/deployments", { params: { path: { id } } })),
    refetchInterval: POLL_MS,
  });
  return (
    <Loaded query={query}>
      {({ items }) =>
        items.length === 0 ? (
          <Empty icon="pipeline" title={t.noDeployments} help={t.noDeploymentsHelp} />
        ) : (
          <Table label={t.deployments} columns={[t.deployment, t.status, t.ships, t.who]}>
            {items.map((it) => (
              <tr key={it.number}>
                <th scope="row">
                  {it.rollout ? <Link href={`/rollouts/${it.rollout}`}>#{it.number}</Link> : `#${it.number}`}
                </th>
                <td className="prose">
                  <div className="row">
                    <Status value={it.status} words={t.deploymentStatuses} />
                    <WithdrawButton group={id} deployment={it} />
                  </div>
                  <small>{it.replaced_by ? t.replacedBy(it.replaced_by) : <Quoting text={it.reason ?? ""} />}</small>
                </td>
                <td>
                  <Tags tags={it.tags} commit={it.commit} />
                </td>
                <td className="prose">
                  <Origin of={it} />
                </td>
              </tr>
            ))}
          </Table>
        )
      }
    </Loaded>
  );
}

export function Origin({ of: { by, at, promoted_from: from, hotfix } }: { of: Deployment }) {
  const t = useText();
  return (
    <small>
      {by} · <Time at={at} />
      {from && ` · ${t.promotedFrom(from.group, from.version)}`}
      {hotfix && ` · ${t.hotfix(hotfix)}`}
    </small>
  );
}

export function WithdrawButton({ group: id, deployment }: { group: string; deployment: Deployment }) {
  const t = useText();
  const can = useCan(id);
  const { number } = deployment;
  const withdraw = () =>
    api.DELETE("/v1/app-groups/{id}/deployments/{number}", { params: { path: { id, number: String(number) } } });
  return (
    <DialogButton
      label={`${t.withdraw}…`}
      name={t.withdrawNumber(number)}
      look="risky"
      hidden={deployment.status !== "WAITING" || !can("propagate")}
      dialog={(close) => (
        <Dialog title={t.withdrawNumber(number)} submitLabel={t.withdraw} submit={withdraw} close={close} danger>
          <Tags tags={deployment.tags} commit={deployment.commit} />
          <p>{t.withdrawHelp}</p>
        </Dialog>
      )}
    />
  );
}
