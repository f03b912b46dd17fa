import { useState } from "react";
import { api, byVersion } from "../api/client";
import { useImageSettings } from "../api/queries";
import type { ImageSetting } from "../api/types";
import { DeleteDialog } from "../ui/DeleteDialog";
import { Dialog, type Closable } from "../ui/Dialog";
import { CheckField, SelectField, TextField } from "../ui/Field";
import type { Form } from "../ui/form";
import { useEdit } from "../ui/opening";
import { useText } from "./text";
import type { Known } from "./useKnown";

/** No image's name has a colon. */
const OTHER = ":other";

const read = ({ name }: ImageSetting) => api.GET("/v1/image-settings/{name}", { params: { path: { name } } });

/** Edits `setting`, or without one creates a setting. */
export function ImageDialog({ setting, known, close }: Closable & { setting?: ImageSetting; known: Known }) {
  const t = useText();
  const { base: old, save } = useEdit(setting && byVersion(setting), { read });

  function submit(form: Form) {
    const path = { name: old?.name ?? form.optional("other") ?? form.text("name") };
    const fields = {
      alias: form.optional("alias"),
      template_dir: form.optional("template_dir"),
      is_required: form.isChecked("is_required"),
    };
    return save(fields, (body, header) => api.PUT("/v1/image-settings/{name}", { params: { path, header }, body }));
  }

  return (
    <Dialog title={old ? t.editSetting(old.name) : t.newSetting} submitLabel={t.save} submit={submit} close={close}>
      {!old && <NameFields images={known.images} />}
      <TextField name="alias" label={t.alias} help={t.aliasHelp} defaultValue={old?.alias ?? ""} />
      <TextField
        name="template_dir"
        label={t.folder}
        help={t.folderHelp}
        suggestions={known.folders}
        defaultValue={old?.template_dir ?? ""}
      />
      <CheckField name="is_required" label={t.required} help={t.requiredHelp} defaultChecked={old?.is_required} />
    </Dialog>
  );
}

function NameFields({ images }: { images: string[] }) {
  const t = useText();
  const [name, setName] = useState("");
  const settings = useImageSettings().data ?? [];
  const free = images.filter((image) => image === name || !settings.some((setting) => setting.name === image));
  return (
    <>
      <SelectField
        name="name"
        field="id"
        label={t.image}
        options={["", ...free, OTHER]}
        names={{ "": t.chooseImage, [OTHER]: t.otherImage }}
        value={name}
        onChange={(event) => setName(event.target.value)}
      />
      {name === OTHER && <TextField name="other" field="name" label={t.otherName} help={t.imageHelp} required />}
    </>
  );
}

export function RemoveImageDialog({ setting, close }: Closable & { setting: ImageSetting }) {
  const t = useText();
  const { name } = setting;
  return (
    <DeleteDialog
      record={byVersion(setting)}
      title={t.removeSetting(name)}
      submitLabel={t.remove}
      remove={(header) => api.DELETE("/v1/image-settings/{name}", { params: { path: { name }, header } })}
      close={close}
    >
      {t.removeHelp}
    </DeleteDialog>
  );
}
