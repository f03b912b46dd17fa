import { useImageSettings } from "../api/queries";
import type { ImageSetting } from "../api/types";
import { useCan } from "../auth/session";
import { DialogButton } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { Empty, Loaded } from "../ui/Loaded";
import { Page } from "../ui/Page";
import { Table } from "../ui/Table";
import { ImageDialog, RemoveImageDialog } from "./ImageDialogs";
import { useText } from "./text";
import { useKnown, type Known } from "./useKnown";

export function ImagesPage() {
  const t = useText();
  const canSave = useCan()("save_image_settings");
  const query = useImageSettings();
  const known = useKnown();
  const columns = [
    t.image,
    t.alias,
    t.required,
    t.folder,
    ...(canSave ? [<span className="unseen">{t.actionsColumn}</span>] : []),
  ];
  const newSetting = canSave && (
    <DialogButton
      label={t.newSetting}
      icon="plus"
      look="primary"
      dialog={(close) => <ImageDialog known={known} close={close} />}
    />
  );
  return (
    <Page title={t.images} help={t.imagesHelp} actions={newSetting}>
      <Loaded query={query}>
        {(settings) =>
          settings.length === 0 ? (
            <Empty icon="images" title={t.noSettings} help={t.noSettingsHelp} />
          ) : (
            <Table label={t.images} columns={columns}>
              {settings.map((setting) => (
                <SettingRow key={setting.name} {...{ setting, known, canSave }} />
              ))}
            </Table>
          )
        }
      </Loaded>
    </Page>
  );
}

function SettingRow({ setting, known, canSave }: { setting: ImageSetting; known: Known; canSave: boolean }) {
  const t = useText();
  const { name, alias, is_required, template_dir } = setting;
  const isUnmatched = known.isComplete && !known.images.includes(name);
  return (
    <tr>
      <th scope="row">
        {name} {isUnmatched && <span className="badge warn">{t.unmatched}</span>}
      </th>
      <td className="prose">
        <bdi>{alias}</bdi>
      </td>
      <td>
        {is_required && isUnmatched && <span className="muted">{t.oncePushed}</span>}
        {is_required && !isUnmatched && (
          <span className="badge">
            <Icon name="lock" />
            {t.required}
          </span>
        )}
      </td>
      <td>{template_dir ? <code>{template_dir}</code> : <span className="muted">{t.defaultFolder}</span>}</td>
      {canSave && (
        <td className="narrow">
          <DialogButton
            label={t.edit}
            name={t.editSetting(name)}
            look="quiet"
            dialog={(close) => <ImageDialog setting={setting} known={known} close={close} />}
          />
          <DialogButton
            label={t.remove}
            name={t.removeSetting(name)}
            look="quiet"
            dialog={(close) => <RemoveImageDialog setting={setting} close={close} />}
          />
        </td>
      )}
    </tr>
  );
}
