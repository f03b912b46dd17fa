import { useQuery } from "@tanstack/react-query";
import { Link } from "wouter";
import { api, body } from "../api/client";
import { Notice, Quoting, Remarks } from "../ui/Notice";
import { Table } from "../ui/Table";
import { Checked } from "./Checked";
import { useText } from "./text";

/** A group's warnings. Those of the template checks can be many, so they are only counted. */
export function Warnings({ group, warnings = [] }: { group: string; warnings?: string[] }) {
  const t = useText();
  const others = warnings.filter((warning) => !warning.startsWith("check: "));
  const count = warnings.length - others.length;
  const link = (
    <Link href={`/groups/${group}/checks`} className="button">
      {t.seeFindings}
    </Link>
  );
  return (
    <>
      <Remarks tone="warn" items={others} />
      {count > 0 && <Notice tone="warn" title={t.findingCount(count)} actions={link} />}
    </>
  );
}

export function TemplateChecks({ group: id }: { group: string }) {
  const t = useText();
  const report = useQuery({
    queryKey: ["template-checks", id],
    queryFn: () => body(api.GET("/v1/app-groups/{id}/check", { params: { path: { id } } })),
    gcTime: 0,
  });
  return (
    <Checked query={report}>
      {({ findings, not_checked }) => (
        <>
          {findings.length + not_checked.length === 0 && <Notice tone="good">{t.noFindings}</Notice>}
          {findings.length > 0 && (
            <Table label={t.findings} columns={[t.place, t.rule, t.finding, t.fix]}>
              {findings.map(({ file, line, rule, problem, consequence, fix, waived }, index) => (
                <tr key={index}>
                  <th scope="row">
                    <code>{`${file}:${line}`}</code>
                  </th>
                  <td>{rule}</td>
                  <td className="prose">
                    <Quoting text={problem} />
                    <small>{consequence}</small>
                  </td>
                  <td className="prose">
                    {waived && <span className="badge">{t.waived}</span>} <Quoting text={waived ?? fix} />
                  </td>
                </tr>
              ))}
            </Table>
          )}
          <Remarks tone="info" title={t.notChecked} items={not_checked.map(({ app, reason }) => `${app}: ${reason}`)} />
        </>
      )}
    </Checked>
  );
}
