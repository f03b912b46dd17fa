import { useGroups } from "../api/queries";
import { FirstSteps } from "../guide/FirstSteps";
import { usePipeline } from "../pipeline/usePipeline";
import { Loaded, Loading, together } from "../ui/Loaded";
import { Notice } from "../ui/Notice";
import { Page, Section } from "../ui/Page";
import { verdictOf } from "../upkeep/driftCheck";
import { NeedItem, RolloutItem } from "./NeedItem";
import { needsOf, type Records } from "./needs";
import { PlaneChecks } from "./PlaneChecks";
import { useText } from "./text";
import { tenantsOn, useChecks, usePlaneList, type Check } from "./useChecks";

/** The first screen: does anything need me? */
export function OverviewPage() {
  const t = useText();
  const query = together({ list: usePlaneList(), groups: useGroups(), pipeline: usePipeline() });
  const list = query.data?.list;
  const isEmpty = !!list && tenantsOn(list.planes) + list.unreadable.length === 0;
  return (
    <Page title={isEmpty ? t.welcome : t.overview} help={isEmpty ? t.welcomeHelp : t.overviewHelp}>
      <Loaded query={query}>
        {({ list: { planes, unreadable }, groups, pipeline: { stages, unreadable: others } }) =>
          isEmpty ? (
            <FirstSteps planes={planes} />
          ) : (
            <Overview
              records={{ planes, groups, stages, unreadable: [...unreadable, ...others] }}
              isStale={!!query.error}
            />
          )
        }
      </Loaded>
    </Page>
  );
}

function Overview({ records, isStale }: { records: Records; isStale: boolean }) {
  const t = useText();
  const checks = useChecks(records.planes, records.stages);
  const needs = needsOf(records, checks);
  const running = records.stages.flatMap(({ app_group: group, rollout, rotation }) =>
    [rollout, rotation].flatMap((it) => (it?.status === "RUNNING" ? [{ group, rollout: it }] : [])),
  );
  return (
    <>
      {needs.length > 0 && (
        <Section title={t.needsYou}>
          <ul className="card entries" aria-label={t.needsYou}>
            {needs.map((need) => (
              <NeedItem key={`${need.kind} ${need.key}`} need={need} />
            ))}
          </ul>
        </Section>
      )}
      {checks.some(({ attention }) => attention.isPending) ? (
        <Loading />
      ) : (
        needs.length === 0 && !isStale && <AllClear checks={checks} />
      )}
      {running.length > 0 && (
        <Section title={t.underWay}>
          <ul className="card entries" aria-label={t.underWay}>
            {running.map((it) => (
              <RolloutItem key={it.rollout.id} {...it} />
            ))}
          </ul>
        </Section>
      )}
      <Section title={t.planes}>
        <PlaneChecks checks={checks} />
      </Section>
    </>
  );
}

function AllClear({ checks }: { checks: Check[] }) {
  const t = useText();
  const open = checks.filter(({ drift }) => !["clean", "edited"].includes(verdictOf(drift)));
  if (open.length === 0) return <Notice tone="good" title={t.nothingNeeded} />;
  const action = (
    <button
      className="button"
      disabled={open.some(({ drift }) => drift.isFetching)}
      onClick={() => open.forEach(({ drift }) => void drift.refetch())}
    >
      {t.checkDrift}
    </button>
  );
  return (
    <Notice tone="info" title={t.nothingInRecords} actions={action}>
      <p>{t.driftUnknown(open.length)}</p>
    </Notice>
  );
}
