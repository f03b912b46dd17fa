import { useEffect } from "react";
import { Link } from "wouter";
import { usePages } from "../api/cache";
import { api } from "../api/client";
import type { Tenant, TenantChange } from "../api/types";
import { hasWords } from "../audit/search";
import { wordFor } from "../i18n/dictionary";
import { useFieldText } from "../i18n/fields";
import { Effects, effectsOn } from "../plan/Effects";
import { Empty, Loaded, Loading, MorePages, together } from "../ui/Loaded";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { useAddress } from "../ui/useAddress";
import { namesOf } from "./steps";
import { useText } from "./text";

/** One that has no `change` is a request that failed, and so changed nothing to record. */
type Step = { at: string; by?: string | null; name: string; change?: TenantChange };

/** What was decided about the tenant, what reached Git, and what failed, newest first. */
export function TenantHistory({ tenant }: { tenant: Tenant }) {
  const t = useText();
  const labelOf = useFieldLabel();
  const { get, set } = useAddress<"q">();
  const search = get("q");
  const { id, status, last_commit } = tenant;
  const params = (query: { cursor?: string }) => ({ params: { path: { id }, query } });
  const changes = usePages(["tenant-changes", id, status, last_commit], (query) =>
    api.GET("/v1/tenants/{id}/changes", params(query)),
  );
  const requests = usePages(["tenant-requests", id, status], (query) =>
    api.GET("/v1/tenants/{id}/history", params(query)),
  );

  // Failures are read as far back as the changes on screen go, and a search reads all of both.
  const since = Date.parse(changes.data?.at(-1)?.at ?? "");
  const lacksRequests = !changes.hasNextPage || Date.parse(requests.data?.at(-1)?.requested_at ?? "") > since;
  const due = [search && changes, lacksRequests && requests].find((it) => it && it.hasNextPage && !it.error);
  const readOn = due && !due.isFetching && due.fetchNextPage;
  useEffect(() => void (readOn && readOn()), [readOn, changes.data, requests.data]);

  const named = (changes.data ?? []).map((change, index, all): Step => {
    const names = namesOf(change, all[index + 1]).map((name) => t.steps[name]);
    return { at: change.at, by: change.by, name: names.join(", "), change };
  });
  const failed = (requests.data ?? []).flatMap(({ status, action, requested_at: at, requested_by: by }): Step[] => {
    const isShown = status === "FAILED" && at && (!changes.hasNextPage || Date.parse(at) >= since);
    return isShown ? [{ at, by, name: action === "offboarding" ? t.steps.offboardingFailed : t.steps.failed }] : [];
  });
  const steps = [...failed, ...named]
    .filter((step) => hasWords(textOf(step, labelOf), search))
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at));

  return (
    <>
      <div className="row" role="search">
        <input
          type="search"
          aria-label={t.searchSteps}
          placeholder={t.searchSteps}
          value={search}
          onChange={(event) => set("q", event.target.value)}
        />
      </div>
      <Loaded query={together({ changes, requests })}>
        {() =>
          steps.length > 0 ? (
            <Steps steps={steps} />
          ) : due ? (
            <Loading />
          ) : (
            <Empty icon="audit" title={search ? t.noStepMatches : t.noChanges} />
          )
        }
      </Loaded>
      <MorePages query={changes} />
    </>
  );
}

const spell = (value: unknown) => (typeof value === "string" ? value : value === null ? "–" : JSON.stringify(value));

/** `vars.host` is "Variables › host". */
function useFieldLabel() {
  const t = useText();
  const labels = { ...useFieldText().fields, app_plane: t.plane, offboarding: t.offboardingField };
  return (field: string) => {
    const [name = "", ...key] = field.split(".");
    return [wordFor(labels, name), key.join(".")].filter(Boolean).join(" › ");
  };
}

function textOf({ name, by, change }: Step, labelOf: (field: string) => string) {
  const fields = change?.fields.flatMap(({ field, from, to }) => [labelOf(field), spell(from), spell(to)]) ?? [];
  const effects = change ? effectsOn(change.apps).flatMap(({ app, detail }) => [app, detail]) : [];
  return [name, by, change?.approved_by, change?.commit, ...fields, ...effects].join(" ");
}

function Steps({ steps }: { steps: Step[] }) {
  const t = useText();
  return (
    <Table label={t.history} columns={[t.step, t.what, t.who, t.commitId]}>
      {steps.map(({ at, by, name, change }, index) => (
        <tr key={index}>
          <th scope="row">
            {change ? name : <span className="badge bad">{name}</span>}
            <small>
              <Time at={at} />
            </small>
          </th>
          <td className="prose">{change && <What change={change} />}</td>
          <td>
            {by ?? "–"}
            {!!change?.approved_by?.length && <small>{t.approvedBy(change.approved_by.join(", "))}</small>}
          </td>
          <td>{change?.commit && <code title={change.commit}>{change.commit.slice(0, 12)}</code>}</td>
        </tr>
      ))}
    </Table>
  );
}

function What({ change: { fields, apps, holding, rollout } }: { change: TenantChange }) {
  const t = useText();
  const labelOf = useFieldLabel();
  // A new tenant gains all of its apps, which would be a line for each.
  const added = apps.added.length > 0 ? [{ kind: "added" as const, app: apps.added.join(", ") }] : [];
  const effects = [...added, ...effectsOn({ ...apps, added: [] })];
  const version = holding?.group_version && `${holding.app_group} v${holding.group_version}`;
  return (
    <div className="changes">
      {fields.map(({ field, from, to }) => (
        <p key={field}>
          <strong>{labelOf(field)}</strong>{" "}
          <code>
            <bdi>{spell(from)}</bdi> → <bdi>{spell(to)}</bdi>
          </code>
        </p>
      ))}
      {effects.length > 0 && <Effects effects={effects} label={(kind) => t.pastEffects[kind]} none="" />}
      {version && fields.length === 0 && (
        <p className="muted">{rollout ? <Link href={`/rollouts/${rollout}`}>{version}</Link> : version}</p>
      )}
    </div>
  );
}
