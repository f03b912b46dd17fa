import type { Excluded } from "../api/types";
import { wordFor } from "../i18n/dictionary";
import { Icon } from "../ui/Icon";
import { Quoting } from "../ui/Notice";
import { Section } from "../ui/Page";
import { Table } from "../ui/Table";
import { folderOf, type AppRow, type Edit, type Edits, type RowImage } from "./appList";
import { useText } from "./text";

type OnEdit = (key: string, edit: Edit) => void;

/** A group's apps, with a switch and a tag picker each if there is an `onEdit`. */
export function AppTable({ rows, edits = {}, onEdit }: { rows: AppRow[]; edits?: Edits; onEdit?: OnEdit }) {
  const t = useText();
  const isEdited = (row: AppRow) => row.key in edits || row.tags.some((image) => edits[image.repository]?.tag);
  return (
    <div className="app-table">
      {" "}
      <Table label={t.apps} columns={[t.state, t.app, t.tag, t.folder]}>
        {rows.map((row) => (
          <tr key={row.key} className={isEdited(row) ? "edited" : undefined}>
            <td className="narrow">
              {onEdit ? (
                <Switch row={row} onEdit={onEdit} />
              ) : (
                <span className={`badge ${row.is_use ? "good" : ""}`}>{row.is_use ? t.on : t.off}</span>
              )}
            </td>
            <th scope="row">
              <div className="row">
                <bdi className="alias" title={row.alias ?? undefined}>
                  {row.alias ?? row.candidate?.name ?? folderOf(row)}
                </bdi>
                {row.is_required && (
                  <span className="badge">
                    <Icon name="lock" />
                    {t.required}
                  </span>
                )}
                {onEdit && !row.candidate && <span className="badge warn">{t.withdrawn}</span>}
              </div>
              <small>{row.tags.map((image) => image.repository).join(", ")}</small>
              {row.needs.length > 0 && <small>{t.needs(row.needs.join(", "))}</small>}
            </th>
            <td>
              <div className="stack tight">
                {row.tags.length === 0 && <span className="muted">{t.noImage}</span>}
                {row.tags.map((image) => (
                  <div key={image.repository} className="row">
                    {onEdit && row.candidate ? <TagPicker {...{ row, image, onEdit }} /> : <code>{image.tag}</code>}
                    {image.name && image.name !== row.template_dir && <small>{image.name}</small>}
                  </div>
                ))}
              </div>
            </td>
            <td>
              <code>{row.template_dir}</code>
            </td>
          </tr>
        ))}
      </Table>
    </div>
  );
}

function Switch({ row, onEdit }: { row: AppRow; onEdit: OnEdit }) {
  return (
    <input
      type="checkbox"
      role="switch"
      aria-label={folderOf(row)}
      checked={row.is_use}
      disabled={row.is_use ? row.is_required : !row.candidate}
      onChange={(event) => onEdit(row.key, { is_use: event.target.checked })}
    />
  );
}

/** A tag belongs to its image, so the pickers of all the apps that run it move together. */
function TagPicker({ row, image, onEdit }: { row: AppRow; image: RowImage; onEdit: OnEdit }) {
  const t = useText();
  const { name, repository, tag, choices = [] } = image;
  return (
    <>
      <select
        className="tag-picker"
        aria-label={t.tagOf(name && name !== folderOf(row) ? `${folderOf(row)}/${name}` : folderOf(row))}
        value={tag}
        disabled={!row.is_use}
        onChange={(event) => onEdit(repository, { tag: event.target.value })}
      >
        {/* The saved tag may have left the registry. */}
        {[...new Set([...choices, tag])].map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
      {row.is_use && tag !== choices[0] && <small>{t.newerTag}</small>}
    </>
  );
}

export function ExcludedTable({ excluded }: { excluded: Excluded[] }) {
  const t = useText();
  if (excluded.length === 0) return null;
  return (
    <Section title={t.excluded} help={t.excludedHelp}>
      <Table label={t.excluded} columns={[t.name, t.kind, t.reason]}>
        {excluded.map(({ kind, name, reason }) => (
          <tr key={`${kind} ${name}`}>
            <th scope="row">{name}</th>
            <td>{wordFor(t.kinds, kind)}</td>
            <td className="prose">
              <Quoting text={reason} />
            </td>
          </tr>
        ))}
      </Table>
    </Section>
  );
}
