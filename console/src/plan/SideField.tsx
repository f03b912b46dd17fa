import type { Side } from "../api/types";
import { useCommonText } from "../i18n/dictionary";
import { SelectField } from "../ui/Field";

type Props = { side?: Side; onChange: (side?: Side) => void; isRollback?: boolean };

export function SideField({ side, onChange, isRollback }: Props) {
  const t = useCommonText();
  return (
    <SelectField
      label={t.take}
      options={Object.keys(t.sides)}
      names={isRollback ? { ...t.sides, template: t.earlierSide } : t.sides}
      required={false}
      value={side ?? ""}
      onChange={({ target }) => onChange((target.value as Side | "") || undefined)}
    />
  );
}
