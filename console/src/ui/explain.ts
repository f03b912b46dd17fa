// Puts an error into the console's words. Those go by its code and its field, and the API's text adds the particulars.
import { ApiError } from "../api/client";
import { useFailureText } from "../i18n/failures";
import { useRuleText } from "../i18n/rules";

type Text = ReturnType<typeof useFailureText>;
type Link = { href: string; label: string };

export type Explanation = {
  title: string;
  /** What its field must be. */
  rule?: string;
  particulars?: string;
  nextStep?: string;
  link?: Link;
};

/** The API writes for the command line too. This leaves out each clause that names a command or a flag. */
export function withoutCommands(text: string) {
  const clauses = text.split(/(?<=[.;])\s+/);
  const kept = clauses.filter((clause) => !/`(tenantry |--)/.test(clause));
  return kept.length === clauses.length ? text : kept.join(" ").replace(/;$/, "");
}

/** What a JSON parser says of a type, which tells a form's user nothing. */
const PARSER_TALK = /^(invalid (type|value|length)|unknown variant|missing field)\b/;

/** The words whose key is the end of the field's path. */
function wordsFor(words: Record<string, string>, field: string) {
  const shape = `.${field}`
    .replace(/^\.tiers\.[^.]+/, ".tiers.*")
    .replace(/\.(vars|labels|follow)\..*/, ".$1.*")
    .replace(/\[\d+\]/g, "[]");
  return Object.entries(words).find(([key]) => shape.endsWith(`.${key}`))?.[1];
}

const PAGES: Record<string, string> = { tenants: "/tenants", "app-groups": "/groups", "app-planes": "/planes" };

function linkFor({ request, field }: ApiError, isTaken: boolean, t: Text): Link | undefined {
  const [, , kind = "", id] = request?.path.split("/") ?? [];
  if (!id) return undefined;
  if (isTaken) return PAGES[kind] ? { href: `${PAGES[kind]}/${id}`, label: t.openIt(id) } : undefined;
  if (kind !== "app-groups") return undefined;
  if (field === "tiers") return { href: `/tenants?group=${id}`, label: t.seeTenants };
  if (field?.endsWith(".is_use")) return { href: "/images", label: t.seeImageSettings };
  return undefined;
}

function codeOf(error: ApiError) {
  if (error.isInDoubt) return "in_doubt";
  if (error.status === 0) return "no_reply";
  return error.isTaken ? "id_taken" : error.code;
}

export function useExplanation(error: Error): Explanation {
  const t = useFailureText();
  const { rules, leads } = useRuleText();
  if (!(error instanceof ApiError)) return { title: t.codes.internal[0], particulars: error.message };

  const code = codeOf(error);
  // A code that is newer than this page has no words here.
  const [title, nextStep] = t.codes[code] ?? t.codes.conflict;
  const link = linkFor(error, code === "id_taken", t);
  if (error.status === 0 || ["id_taken", "stale_write", "not_signed_in"].includes(code))
    return { title, nextStep, link };

  const field = code === "invalid_request" || code === "conflict" ? (error.field ?? "") : "";
  const rule = code === "invalid_request" ? wordsFor(rules, field) : undefined;
  if (rule) return { title, rule, link };
  const particulars = PARSER_TALK.test(error.reason) ? undefined : withoutCommands(error.reason);
  return { title, rule: wordsFor(leads, field), particulars, nextStep, link };
}
