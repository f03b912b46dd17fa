import { Link } from "wouter";
import { usePages } from "../api/cache";
import { api } from "../api/client";
import { isInFlight } from "../api/queries";
import { Empty, Loaded, MorePages } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Status } from "../ui/Status";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { Changes, Kind } from "./Changes";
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
            <Table label={t.rollouts} columns={[t.rollout, t.status, t.changes, t.who]}>
              {rollouts.map((rollout) => (
                <tr key={rollout.id}>
                  <th scope="row">
                    <Link href={`/rollouts/${rollout.id}`}>
                      {rollout.app_group} v{rollout.version}
                    </Link>
                    <small>
                      <Kind of={rollout} />
                    </small>
                  </th>
                  <td>
                    <div className="stack tight">
                      <div>
                        <Status value={rollout.status} />{" "}
                        {rollout.rolled_back_by && (
                          <Link href={`/rollouts/${rollout.rolled_back_by}`}>{t.seeRollback}</Link>
                        )}
                      </div>
                      <Progress counts={rollout.counts} hasEnded={!isInFlight(rollout)} />
                    </div>
                  </td>
                  <td className="prose">
                    <Changes of={rollout} most={3} />
                  </td>
                  <td>
                    {rollout.started_by}
                    <small>
                      <Time at={rollout.started_at} />
                    </small>
                    {rollout.approved_by.length > 0 && <small>{t.approvedBy(rollout.approved_by.join(", "))}</small>}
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
