import { useQueries, type UseQueryResult } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { isInFlight, useGroups } from "../api/queries";
import type { Check, Group, Plane } from "../api/types";
import { useCan } from "../auth/session";
import { entriesOf } from "../groups/appList";
import { NewGroupButton } from "../groups/NewGroupDialog";
import { unsetIn } from "../groups/unset";
import { checksOf, Finding } from "../planes/Checks";
import { NewPlaneButton } from "../planes/PlaneDialog";
import { NewTenantButton } from "../tenants/TenantDialog";
import { Icon } from "../ui/Icon";
import { Loaded } from "../ui/Loaded";
import { Cause, ErrorNotice, Notice } from "../ui/Notice";
import { useText } from "./text";

const TONES = { done: "good", checking: "info", lacking: "warn", broken: "bad" };

type State = keyof typeof TONES;
type Tried = { plane: Plane; checks: UseQueryResult<{ items: Check[] }> };

const hasAppOn = (group: Group) => entriesOf(group).some((entry) => entry.is_use);
const failuresOf = ({ checks }: Tried) => checks.data?.items.filter(({ status }) => status === "failed") ?? [];

function stateOf(tried: Tried): State {
  const { plane, checks } = tried;
  if (isInFlight(plane) || checks.isPending) return "checking";
  return plane.error || checks.error || failuresOf(tried).length > 0 ? "broken" : "done";
}

function unsetNames(group: Group, plane?: Plane) {
  const { env, vars } = unsetIn(group, plane);
  return [...(env ? ["env"] : []), ...vars.map((key) => `vars.${key}`)];
}

/** The way to a first tenant. A step is done only when what it made would work. */
export function FirstSteps({ planes }: { planes: Plane[] }) {
  return <Loaded query={useGroups()}>{(groups) => <Steps groups={groups} planes={planes} />}</Loaded>;
}

function Steps({ groups, planes }: { groups: Group[]; planes: Plane[] }) {
  const t = useText();
  const can = useCan();
  // A plane that makes its cluster is tried once that exists.
  const checks = useQueries({
    queries: planes.map((plane) => ({ ...checksOf(plane.id), enabled: !isInFlight(plane) })),
  });
  const tried = planes.map((plane, index): Tried => ({ plane, checks: checks[index]! }));
  const ready = tried.filter((it) => stateOf(it) === "done");
  const best = ready[0] ?? tried[0];
  const group = groups.find(({ id }) => id === best?.plane.app_group) ?? groups.find(hasAppOn) ?? groups[0];
  const unset = group ? unsetNames(group, best?.plane) : [];
  const groupState = group && (!hasAppOn(group) ? "broken" : unset.length > 0 ? "lacking" : "done");
  // Values can still come from the plane or the tenant, whose forms ask for them.
  const next = !group || groupState === "broken" ? 1 : ready.length === 0 ? 2 : 3;
  const stepOf = (number: number) => ({ number, isNext: number === next });
  const orAsk = (mayDo: boolean, button: ReactNode) => (mayDo ? button : <small>{t.needsRole}</small>);

  return (
    <ol className="card entries steps">
      <Step
        {...stepOf(1)}
        title={t.groupStep}
        help={t.groupStepHelp}
        state={groupState}
        start={orAsk(can("save_groups") && can("set_sources"), <NewGroupButton />)}
      >
        {group && groupState !== "done" && (
          <Notice tone="warn" actions={<Open href="/groups" id={group.id} />}>
            <p>{hasAppOn(group) ? t.lacks(unset.join(", ")) : t.noAppOn(group.id)}</p>
          </Notice>
        )}
      </Step>
      <Step
        {...stepOf(2)}
        title={t.planeStep}
        help={t.planeStepHelp}
        state={best && stateOf(best)}
        start={orAsk(can("manage_planes") && can("set_sources"), <NewPlaneButton />)}
      >
        {best && stateOf(best) === "broken" && <PlaneTrouble tried={best} />}
      </Step>
      <Step
        {...stepOf(3)}
        title={t.tenantStep}
        help={t.tenantStepHelp}
        start={orAsk(can("manage_tenants", "create_tenants"), <NewTenantButton planes={ready.map((it) => it.plane)} />)}
      />
    </ol>
  );
}

type StepProps = {
  number: number;
  isNext: boolean;
  title: string;
  help: string;
  /** None until it has made something. */
  state?: State;
  start: ReactNode;
  children?: ReactNode;
};

function Step({ number, isNext, title, help, state, start, children }: StepProps) {
  const t = useText();
  return (
    <li aria-current={isNext ? "step" : undefined}>
      <span className={`step-number ${state === "done" ? "good" : ""}`} aria-hidden>
        {state === "done" ? <Icon name="check" /> : number}
      </span>
      <div>
        <h2>{title}</h2>
        <p className="muted">{help}</p>
      </div>
      {state ? <span className={`badge ${TONES[state]}`}>{t.states[state]}</span> : isNext && start}
      {children}
    </li>
  );
}

function Open({ href, id }: { href: string; id: string }) {
  const t = useText();
  return (
    <Link href={`${href}/${id}`} className="button">
      {t.open(id)}
    </Link>
  );
}

function PlaneTrouble({ tried }: { tried: Tried }) {
  const t = useText();
  const { plane, checks } = tried;
  if (checks.error) return <ErrorNotice error={checks.error} retry={checks.refetch} />;
  const actions = (
    <>
      <Open href="/planes" id={plane.id} />
      <button className="button" disabled={checks.isFetching} onClick={() => void checks.refetch()}>
        {t.checkAgain}
      </button>
    </>
  );
  return (
    <Notice tone="bad" title={t.planeFails(plane.id)} actions={actions}>
      <Cause of={plane} />
      {failuresOf(tried).map((check) => (
        <p key={check.name}>
          <Finding of={check} />
        </p>
      ))}
    </Notice>
  );
}
