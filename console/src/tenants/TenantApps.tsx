import type { Group, Plane, Tenant } from "../api/types";
import { useCan } from "../auth/session";
import { appsOf, hasException, isInTier, listedOn, tagsIn, tagsOf, wantedBy, type Tags } from "../fleet/standing";
import { TagCell } from "../fleet/TagCell";
import { namesIn } from "../groups/appList";
import { DialogButton } from "../ui/Dialog";
import { Empty } from "../ui/Loaded";
import { Section } from "../ui/Page";
import { Table } from "../ui/Table";
import { Time } from "../ui/Time";
import { ClearExceptionDialog, ExceptionDialog } from "./ExceptionDialog";
import { useText } from "./text";

export function TenantApps({ tenant, plane, group }: { tenant: Tenant; plane?: Plane; group?: Group }) {
  const t = useText();
  const isStaying = tenant.action !== "offboarding";
  const mayExcept = useCan(group?.id)("manage_tenants") && isStaying;
  const has = tagsOf(tenant);
  const listed = listedOn(isStaying ? plane : undefined);
  const wanted: Tags = isStaying ? wantedBy(tenant, listed, group) : new Map<string, string>();
  const names = [...appsOf([{ tenant, has, wanted }]), ...namesIn(listed.entries), ...Object.keys(tenant.exceptions)];
  const apps = [...new Set(names)].sort();
  const imageTags = new Map(Object.values(tenant.images).flatMap((images) => Object.entries(images)));
  if (apps.length === 0) return <Empty icon="images" title={t.noApps} />;
  return (
    <>
      <Table label={t.apps} columns={[t.app, t.tag, t.groupTag, ...(mayExcept ? [t.exception] : [])]}>
        {apps.map((app) => {
          const info = listed.apps.get(app);
          const isException = Object.hasOwn(tenant.exceptions, app);
          // An image that has no folder gets a row too, for its exception.
          const isImage = !info && !has.has(app) && listed.tagOf(app) !== undefined;
          const tags = isImage
            ? { has: imageTags.get(app), wanted: imageTags.get(app) }
            : { has: has.get(app), wanted: wanted.get(app) };
          const groupTag = info?.is_use || isImage ? tagsIn(app, listed, listed.tagOf) : undefined;
          const about = { tenant, app, isImage, isRequired: info?.is_required, groupTag: listed.tagOf(app) };
          return (
            <tr key={app}>
              <th scope="row">
                {app} <bdi className="aside">{isImage ? t.image : info?.alias}</bdi>
              </th>
              <td>
                <TagCell {...tags} isException={hasException(tenant, app)} />
                {isException && tenant.exceptions[app]?.until_passed && <small>{t.untilPassed}</small>}
                {info?.is_use && !tags.has && !isException && !isInTier(info, tenant, group) && (
                  <small>{t.notInTier}</small>
                )}
              </td>
              <td>{groupTag ? <code>{groupTag}</code> : <span className="muted">{info ? t.states.off : "–"}</span>}</td>
              {mayExcept && (
                <td>
                  <DialogButton
                    label={`${t.setException}…`}
                    name={t.setFor(app)}
                    look="quiet"
                    dialog={(close) => <ExceptionDialog {...about} close={close} />}
                  />
                  <DialogButton
                    label={`${t.clear}…`}
                    name={t.clearFor(app)}
                    look="quiet"
                    hidden={!isException}
                    dialog={(close) => <ClearExceptionDialog {...about} close={close} />}
                  />
                </td>
              )}
            </tr>
          );
        })}
      </Table>
      {tenant.deleted_objects.length > 0 && (
        <Section title={t.deletedObjects}>
          <Table label={t.deletedObjects} columns={[t.object, t.when]}>
            {tenant.deleted_objects.map(({ object, at }, index) => (
              <tr key={index}>
                <th scope="row">{object}</th>
                <td>
                  <Time at={at} />
                </td>
              </tr>
            ))}
          </Table>
        </Section>
      )}
    </>
  );
}
