import { Link } from "wouter";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { verdictOf, type Verdict } from "../upkeep/driftCheck";
import { useText } from "./text";
import type { Check } from "./useChecks";

const TONES: Partial<Record<Verdict, string>> = { clean: "good", edited: "info", drifted: "warn", failed: "bad" };

/** What was looked at, so that an empty list of needs can be told from a check that never ran. */
export function PlaneChecks({ checks }: { checks: Check[] }) {
  const t = useText();
  return (
    <Table label={t.planes} columns={[t.plane, t.drift, t.tenants]}>
      {checks.map(({ plane: { id, app_group, tenants }, attention, drift }) => {
        const verdict = verdictOf(drift);
        const counts = attention.error ? undefined : attention.data;
        return (
          <tr key={id}>
            <th scope="row">
              <Link href={`/planes/${id}`}>{id}</Link>
              <small>{app_group}</small>
            </th>
            <td>
              <div className="row">
                <Link href={`/planes/${id}/drift`} className={`badge dotted ${TONES[verdict] ?? ""}`}>
                  {t.verdicts[verdict]}
                </Link>
                <button
                  className="button quiet"
                  aria-label={t.checkDriftOf(id)}
                  disabled={drift.isFetching}
                  onClick={() => void drift.refetch()}
                >
                  {t.checkNow}
                </button>
              </div>
              {drift.data && !drift.error && (
                <small>
                  <Time at={drift.data.at} />
                </small>
              )}
            </td>
            <td>
              <Link href={`/tenants?plane=${id}`}>{t.tenantCount(tenants)}</Link>
              <small>
                {counts ? t.standing(counts.failure_count, counts.busy, counts.behind) : t.verdicts.unchecked}
              </small>
            </td>
          </tr>
        );
      })}
    </Table>
  );
}
