// The same columns and escaping as `tenantry fleet --csv`.
import type { Tenant } from "../api/types";
import { download } from "../ui/download";
import { hasException, switchedIn, tagsOf } from "./standing";

/** An apostrophe keeps a spreadsheet from running a formula, and from reading the tag 1.10 as 1.1 or 1.2.3 as a date. */
function escape(text: string) {
  const isFormula = /^\p{White_Space}*[-=+@＝＋－＠]/u.test(text);
  const mayBeConverted = /^\d[-\d.eE]*$/.test(text) && !/^(0|[1-9]\d{0,10})$/.test(text);
  return `"${isFormula || mayBeConverted ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function toCsv(tenants: Tenant[]) {
  const apps = [...new Set(tenants.flatMap((tenant) => [...tenant.apps, ...switchedIn(tenant)]))].sort();
  const rows = tenants.map((tenant) => {
    const { id, display_name, app_plane, status, group_version, pin } = tenant;
    const tags = tagsOf(tenant);
    const cell = (app: string) => (hasException(tenant, app) ? `${tags.get(app) ?? "off"} (exception)` : tags.get(app));
    return [id, display_name, app_plane, status, group_version, pin?.reason, ...apps.map(cell)];
  });
  const lines = [["tenant", "name", "plane", "status", "version", "pin", ...apps], ...rows];
  // Without the mark, Excel does not read the file as UTF-8.
  return `\uFEFF${lines.map((line) => line.map((cell) => escape(String(cell ?? ""))).join(",")).join("\n")}\n`;
}

export const downloadCsv = (tenants: Tenant[]) => download("fleet.csv", "text/csv", toCsv(tenants));
