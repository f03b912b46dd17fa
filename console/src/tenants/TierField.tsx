import type { ComponentProps } from "react";
import type { Group } from "../api/types";
import { SelectField } from "../ui/Field";
import { useText } from "./text";

/** `own` is the tenant's tier, which its group may not have yet. */
export function TierField({
  group,
  own,
  ...select
}: { group?: Group; own?: string | null } & ComponentProps<"select">) {
  const t = useText();
  const tiers = [...new Set([...Object.keys(group?.tiers ?? {}), ...(own ? [own] : [])])];
  if (tiers.length === 0) return null;
  const names = { "": group?.default_tier ? t.defaultTier(group.default_tier) : t.noTier };
  return <SelectField {...select} label={t.tier} options={["", ...tiers]} names={names} required={false} />;
}
