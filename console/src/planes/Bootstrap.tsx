import { useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import { download } from "../ui/download";
import { Loaded } from "../ui/Loaded";
import { Remarks } from "../ui/Notice";
import { Section } from "../ui/Page";
import { useText } from "./text";

/** The manifests that attach a plane's cluster. */
export function Bootstrap({ plane: id }: { plane: string }) {
  const t = useText();
  const query = useQuery({
    queryKey: ["bootstrap", id],
    queryFn: () => body(api.GET("/v1/app-planes/{id}/bootstrap", { params: { path: { id } } })),
  });
  return (
    <Loaded query={query}>
      {({ manifests, hub_manifests, warnings }) => (
        <>
          <Remarks tone="warn" items={warnings} />
          <Manifests title={t.forCluster} file={`${id}.yaml`} text={manifests} />
          {hub_manifests && <Manifests title={t.forHub} file={`${id}-hub.yaml`} text={hub_manifests} />}
        </>
      )}
    </Loaded>
  );
}

function Manifests({ title, file, text }: { title: string; file: string; text: string }) {
  const t = useText();
  return (
    <Section title={title} help={t.bootstrapHelp(file)}>
      <div className="row">
        <button className="button" onClick={() => download(file, "application/yaml", text)}>
          {t.download(file)}
        </button>
      </div>
      <div className="card scroller diff" role="region" aria-label={title} tabIndex={0}>
        <div>{text}</div>
      </div>
    </Section>
  );
}
