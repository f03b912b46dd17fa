import { Link } from "wouter";
import { usePages } from "../api/cache";
import { api } from "../api/client";
import { Empty, Loaded, MorePages } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Status } from "../ui/Status";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { Progress } from "./Progress";
import { useText } from "./text";

const POLL_MS = 5_000;

export function RolloutsPage() {
  const t = useText();
  const pages = usePages(["rollouts"], (query) => api.GET("/v1/rollouts", { params: { query } }), POLL_MS);
  return (
    <Page title={t.rollouts} help={t.rolloutsHelp}>
      <Loaded query={pages}>
        {(rollouts) =>
          rollouts.length === 0 ? (
            <Empty icon="rollouts" title={t.noRollouts} help={t.noRolloutsHelp} />
          ) : (
            <Table label={t.rollouts} columns={[t.rollout, t.status, t.progress, t.started]}>
              {rollouts.map((rollout) => (
                <tr key={rollout.id}>
                  <th scope="row">
                    <Link href={`/rollouts/${rollout.id}`}>
                      {rollout.app_group} v{rollout.version}
                    </Link>
                    {rollout.is_rotation && <small>{t.rotation}</small>}
                    {rollout.is_deployment && <small>{t.deployment}</small>}
                  </th>
                  <td>
                    <Status value={rollout.status} />
                  </td>
                  <td>
                    <Progress counts={rollout.counts} />
                  </td>
                  <td>
                    <Time at={rollout.started_at} />
                    <small>{rollout.started_by}</small>
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Loaded>
      <MorePages query={pages} />
    </Page>
  );
}
