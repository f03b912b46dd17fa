import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { allPages, api } from "../api/client";
import { BUSY_POLL_MS, isInFlight } from "../api/queries";
import type { Rollout } from "../api/types";
import { Loaded } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Status } from "../ui/Status";
import { LongTable } from "../ui/Table";
import { FailedTenants } from "./FailedTenants";
import { useText } from "./text";

/** The outcomes that are listed ahead of the rest, the foremost last. */
const FIRST = ["suspended", "pinned", "deferred", "pending"];

/** The tenants that are under way when a rollout is cancelled go on to finish. */
export const isMoving = (rollout: Rollout) => isInFlight(rollout) || rollout.counts.pending > 0;

export function RolloutTenants({ rollout }: { rollout: Rollout }) {
  const t = useText();
  const { id } = rollout;
  const query = useQuery({
    // The rows are read once more when the rollout ends, and when the last tenant that was under way does.
    queryKey: ["rollout-tenants", id, rollout.status, isMoving(rollout)],
    queryFn: () => allPages((query) => api.GET("/v1/rollouts/{id}/tenants", { params: { path: { id }, query } })),
    refetchInterval: isMoving(rollout) && BUSY_POLL_MS + rollout.counts.total,
    placeholderData: keepPreviousData,
  });
  const words = isInFlight(rollout) ? t.statuses : { ...t.statuses, WAITING: t.untouched };
  return (
    <Loaded query={query}>
      {(rows) => {
        const failed = rows.filter((row) => row.outcome === "failed");
        const others = rows.filter((row) => row.outcome !== "failed");
        others.sort((a, b) => FIRST.indexOf(b.outcome) - FIRST.indexOf(a.outcome) || a.wave - b.wave);
        const title = failed.length > 0 ? t.otherTenants : t.tenants;
        return (
          <>
            <FailedTenants failures={failed} />
            {others.length > 0 && (
              <Section title={title}>
                <LongTable
                  label={title}
                  columns={[t.tenant, t.wave, t.outcome]}
                  rows={others}
                  keyOf={(row) => row.tenant}
                  cells={({ tenant, wave, outcome, pin }) => (
                    <>
                      <th scope="row">
                        <Link href={`/tenants/${tenant}`}>{tenant}</Link>
                      </th>
                      <td>{wave}</td>
                      <td>
                        <Status value={outcome} words={words} />{" "}
                        {pin && (
                          <span className="muted">
                            {t.pinnedBy(pin.by)}: <bdi>{pin.reason}</bdi>
                          </span>
                        )}
                      </td>
                    </>
                  )}
                />
              </Section>
            )}
          </>
        );
      }}
    </Loaded>
  );
}
