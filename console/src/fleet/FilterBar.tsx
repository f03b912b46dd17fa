import type { ReactNode } from "react";
import type { Plane } from "../api/types";
import { wordFor } from "../i18n/dictionary";
import type { FleetRow } from "./standing";
import { useText } from "./text";
import type { Filters } from "./useFilters";

const USUAL_STANDINGS = ["CURRENT", "BEHIND", "IN_PROGRESS", "FAILED"];

type Props = {
  filters: Filters;
  rows: FleetRow[];
  planes: Plane[];
  apps: string[];
  tiers: string[];
  children: ReactNode;
};

export function FilterBar({ filters, rows, planes, apps, tiers, children }: Props) {
  const t = useText();
  const pickers = [
    { name: "group", label: t.group, any: t.allGroups, options: planes.map((plane) => plane.app_group) },
    { name: "plane", label: t.plane, any: t.allPlanes, options: planes.map((plane) => plane.id) },
    ...(tiers.length > 0 || filters.get("tier")
      ? [{ name: "tier", label: t.tier, any: t.allTiers, options: tiers } as const]
      : []),
    { name: "app", label: t.hasApp, any: t.anyApp, options: apps },
    { name: "lacks", label: t.lacksApp, any: t.lacksAny, options: apps },
  ] as const;
  const standings = [...new Set([...USUAL_STANDINGS, ...rows.map((row) => row.standing)])];
  return (
    <div className="stack tight" role="search">
      <div className="row spread">
        <div className="segments" role="group" aria-label={t.status}>
          {["", ...standings].map((standing) => (
            <button
              key={standing}
              aria-pressed={filters.get("status") === standing.toLowerCase()}
              onClick={() => filters.set("status", standing.toLowerCase())}
            >
              {standing ? wordFor(t.statuses, standing) : t.all}{" "}
              <small>{rows.filter((row) => !standing || row.standing === standing).length}</small>
            </button>
          ))}
        </div>
        {children}
      </div>
      <div className="row filters">
        <input
          type="search"
          aria-label={t.search}
          placeholder={t.search}
          value={filters.get("q")}
          onChange={(event) => filters.set("q", event.target.value)}
        />
        {pickers.map(({ name, label, any, options }) => (
          <select
            key={name}
            aria-label={label}
            value={filters.get(name)}
            onChange={(event) => filters.set(name, event.target.value)}
          >
            <option value="">{any}</option>
            {/* A shared address can name one that is gone. */}
            {[...new Set([...options, filters.get(name)])].filter(Boolean).map((option) => (
              <option key={option} value={option}>
                {name === "app" ? t.has(option) : name === "lacks" ? t.lacks(option) : option}
              </option>
            ))}
          </select>
        ))}
      </div>
    </div>
  );
}
