import type { Side } from "../api/types";
import { useCommonText } from "../i18n/dictionary";
import { SelectField } from "../ui/Field";

export function SideField({ side, onChange }: { side?: Side; onChange: (side?: Side) => void }) {
  const t = useCommonText();
  return (
    <SelectField
      label={t.take}
      options={Object.keys(t.sides)}
      names={t.sides}
      required={false}
      value={side ?? ""}
      onChange={({ target }) => onChange((target.value as Side | "") || undefined)}
    />
  );
}
