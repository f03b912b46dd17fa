import { Empty, Loaded } from "../ui/Loaded";
import { Remarks } from "../ui/Notice";
import { Page } from "../ui/Page";
import { StageCard } from "./StageCard";
import { useText } from "./text";
import { chainsOf, usePipeline } from "./usePipeline";

export function PipelinePage() {
  const t = useText();
  return (
    <Page title={t.pipeline} help={t.pipelineHelp}>
      <Loaded query={usePipeline()}>
        {({ stages, unreadable }) => (
          <>
            <Remarks tone="warn" items={unreadable} />
            {stages.length === 0 && <Empty icon="pipeline" title={t.noGroups} />}
            {chainsOf(stages).map((chain) => (
              <ol key={chain[0]!.app_group} className="chain">
                {chain.map((stage) => (
                  <li key={stage.app_group} className="card">
                    <StageCard stage={stage} stages={stages} />
                  </li>
                ))}
              </ol>
            ))}
          </>
        )}
      </Loaded>
    </Page>
  );
}
