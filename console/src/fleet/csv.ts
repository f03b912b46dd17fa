import { en } from "../i18n/common";
import { wordFor } from "../i18n/dictionary";
import { download } from "../ui/download";
import { hasException, type FleetRow } from "./standing";

/** An apostrophe keeps a spreadsheet from running a formula, and from reading the tag 1.10 as 1.1 or 1.2.3 as a date. */
function escape(text: string) {
  const isFormula = /^\p{White_Space}*[-=+@＝＋－＠]/u.test(text);
  const mayBeConverted = /^\d[-\d.eE]*$/.test(text) && !/^(0|[1-9]\d{0,10})$/.test(text);
  return `"${isFormula || mayBeConverted ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

function cellsOf({ tenant, tier, standing, has }: FleetRow, apps: string[]) {
  const { id, display_name, app_plane, group_version, pin } = tenant;
  const cell = (app: string) => (hasException(tenant, app) ? `${has.get(app) ?? "off"} (exception)` : has.get(app));
  // In English like the heads, so that a formula works on everybody's file.
  const status = wordFor(en.statuses, standing);
  return [id, display_name, app_plane, tier, status, group_version, pin?.reason, ...apps.map(cell)];
}

/** Saves the rows and the columns that are on screen. */
export function downloadCsv(rows: FleetRow[], apps: string[]) {
  const head = ["tenant", "name", "plane", "tier", "status", "version", "pin", ...apps];
  const lines = [head, ...rows.map((row) => cellsOf(row, apps))];
  const text = lines.map((line) => line.map((cell) => escape(String(cell ?? ""))).join(",")).join("\n");
  // Without the mark, Excel does not read the file as UTF-8.
  download("fleet.csv", "text/csv", `\uFEFF${text}\n`);
}
