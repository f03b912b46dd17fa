// What is wrong with a form, by the place where each is shown. A place is a field, or a group of them.
import { createContext, use, useId } from "react";
import { ApiError } from "../api/client";
import type { useCommonText } from "../i18n/dictionary";

type Text = ReturnType<typeof useCommonText>;
type Control = HTMLInputElement;

/** By the place's id: the form's own finding, or the API's refusal. */
export type Faults = ReadonlyMap<string, string | ApiError>;

export const FaultsContext = createContext<Faults>(new Map());

/** Makes an element a place. `fields` are the API's paths, such as `strategy.waves[1]`, whose refusals belong there. */
export function usePlace(...fields: (string | undefined)[]) {
  const id = useId();
  return { place: { id, "data-fields": fields.filter(Boolean).join("\n") }, fault: use(FaultsContext).get(id) };
}

/** A ref that keeps the form from being sent while there is a `problem`. */
export const refusing = (problem?: string) => (control: { setCustomValidity: (text: string) => void } | null) =>
  control?.setCustomValidity(problem ?? "");

/** The browser's own messages are in the browser's language, and say little. */
function messageOf({ validity, validationMessage, dataset, min, max }: Control, t: Text) {
  if (validity.customError) return validationMessage;
  if (validity.valueMissing) return t.mustBeFilled;
  if (validity.rangeUnderflow || validity.rangeOverflow) return t.mustBeWithin(min, max);
  if (validity.stepMismatch) return t.mustBeWhole;
  return dataset.rule ?? t.wrongForm;
}

export function faultsIn(form: HTMLFormElement, t: Text): Faults {
  const faults = new Map<string, string>();
  for (const control of form.querySelectorAll<Control>(":is(input, select, textarea):invalid")) {
    const id = control.closest("[data-fields]")?.id;
    if (id && !faults.has(id)) faults.set(id, messageOf(control, t));
  }
  return faults;
}

/** The refusal at the narrowest place that holds its field, if the form has one. */
export function placeRefusal(form: HTMLFormElement, error: unknown): Faults | undefined {
  const field = error instanceof ApiError && error.field;
  if (!field) return undefined;
  const holds = (path: string) => field === path || field.startsWith(`${path}.`) || field.startsWith(`${path}[`);
  const places = [...form.querySelectorAll<HTMLElement>("[data-fields]")];
  const paths = places.flatMap(({ id, dataset }) => dataset.fields!.split("\n").map((path) => ({ id, path })));
  const [best] = paths.filter(({ path }) => path && holds(path)).sort((a, b) => b.path.length - a.path.length);
  return best && new Map([[best.id, error]]);
}

export function focusFirst(faults: Faults) {
  const places = [...faults.keys()].map((id) => document.getElementById(id));
  for (const place of places) place?.closest("details")?.setAttribute("open", "");
  const [first] = places;
  const find = (selector: string) => first?.querySelector<HTMLElement>(selector);
  (find(":is(input, select, textarea):invalid") ?? find("input:not([type=hidden]), select, textarea"))?.focus();
}

/** Those that typing in `control` has not put out of date. */
export const faultsApartFrom = (faults: Faults, control: Node): Faults =>
  new Map([...faults].filter(([id]) => !document.getElementById(id)?.contains(control)));
