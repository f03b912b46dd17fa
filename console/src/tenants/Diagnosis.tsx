import { useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import type { Tenant } from "../api/types";
import { wordFor } from "../i18n/dictionary";
import { Notice, Remarks } from "../ui/Notice";
import { Time } from "../ui/Time";
import { Checked } from "../upkeep/Checked";
import { useText } from "./text";

export function Diagnosis({ tenant: { id, status } }: { tenant: Tenant }) {
  const t = useText();
  // It reads Git and the cluster, so it follows the tenant's status instead of polling.
  const diagnosis = useQuery({
    queryKey: ["diagnosis", id, status],
    queryFn: () => body(api.GET("/v1/tenants/{id}/diagnosis", { params: { path: { id } } })),
  });
  return (
    <Checked query={diagnosis}>
      {({ findings, timeline, unread }) => (
        <>
          {findings.length === 0 && <Notice tone={unread.length > 0 ? "info" : "good"}>{t.noFindings}</Notice>}
          <Remarks tone="warn" title={t.findings} items={findings} />
          <ol className="card timeline" aria-label={t.timeline}>
            {timeline.map(({ at, layer, text }, index) => (
              <li key={index}>
                <Time at={at} />
                <span className="badge">{wordFor(t.layers, layer)}</span>
                <p>{text}</p>
              </li>
            ))}
          </ol>
          <Remarks
            tone="info"
            title={t.unread}
            items={unread.map(({ layer, reason }) => `${wordFor(t.layers, layer)}: ${reason}`)}
          />
        </>
      )}
    </Checked>
  );
}
