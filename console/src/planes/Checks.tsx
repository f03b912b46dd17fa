import { queryOptions, useQuery } from "@tanstack/react-query";
import { api, body } from "../api/client";
import type { Check } from "../api/types";
import { Loaded } from "../ui/Loaded";
import { withoutCommands } from "../ui/explain";
import { Quoting } from "../ui/Notice";
import { Status } from "../ui/Status";
import { Table } from "../ui/Table";
import { useText } from "./text";

export const checksOf = (id: string) =>
  queryOptions({
    queryKey: ["checks", id],
    queryFn: () => body(api.GET("/v1/app-planes/{id}/check", { params: { path: { id } } })),
    gcTime: 0,
  });

/** What a check found, and what mends it. */
export function Finding({ of: { detail, fix } }: { of: Check }) {
  const t = useText();
  const advice = fix?.includes("tenantry plane bootstrap") ? t.applyBootstrap : withoutCommands(fix ?? "");
  return (
    <>
      <Quoting text={withoutCommands(detail) || detail} />{" "}
      <small>
        <Quoting text={advice} />
      </small>
    </>
  );
}

export function Checks({ plane }: { plane: string }) {
  const t = useText();
  return (
    <Loaded query={useQuery(checksOf(plane))}>
      {({ items }) => (
        <Table label={t.checks} columns={[t.check, t.status, t.detail]}>
          {items.map((check) => (
            <tr key={check.name}>
              <th scope="row">{check.name}</th>
              <td>
                <Status value={check.status} />
              </td>
              <td className="prose">
                <Finding of={check} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Loaded>
  );
}
