import { useQuery } from "@tanstack/react-query";
import { useState } from "react";
import { api, body } from "../api/client";
import { SelectField } from "../ui/Field";
import { Loaded } from "../ui/Loaded";
import { Cause, Notice } from "../ui/Notice";
import { useText } from "./text";
import type { PlanKind } from "./usePlan";

export function TenantDiff({ group, kind, tenants }: { group: string; kind: PlanKind; tenants: string[] }) {
  const t = useText();
  const [tenant, setTenant] = useState("");
  if (tenants.length === 0) return null;
  return (
    <>
      <SelectField
        label={t.diffOf}
        options={["", ...tenants]}
        names={{ "": t.chooseTenant }}
        required={false}
        value={tenant}
        onChange={(event) => setTenant(event.target.value)}
      />
      {tenant && <Diff key={tenant} id={group} {...{ tenant, kind }} />}
    </>
  );
}

function toneOf(line: string) {
  if (/^(diff |--- |\+\+\+ |@@)/.test(line)) return "info";
  return line.startsWith("+") ? "good" : line.startsWith("-") ? "bad" : undefined;
}

const reveal = (element: HTMLElement | null) => element?.scrollIntoView({ block: "nearest" });

function Diff({ kind, ...path }: { id: string; tenant: string; kind: PlanKind }) {
  const t = useText();
  const query = useQuery({
    queryKey: ["plan-diff", path, kind],
    queryFn: () => body(api.GET("/v1/app-groups/{id}/plan/tenants/{tenant}", { params: { path, query: kind } })),
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {(found) => (
        <div ref={reveal}>
          {found.error ? (
            <Notice tone="bad" title={t.wouldFail(path.tenant)}>
              <Cause of={found} />
            </Notice>
          ) : found.diff ? (
            <div className="card scroller diff" role="region" aria-label={t.diffFor(path.tenant)} tabIndex={0}>
              {found.diff.split("\n").map((line, index) => (
                <div key={index} className={toneOf(line)}>
                  {line}
                </div>
              ))}
            </div>
          ) : (
            <Notice tone="info">{t.noDiff}</Notice>
          )}
        </div>
      )}
    </Loaded>
  );
}
