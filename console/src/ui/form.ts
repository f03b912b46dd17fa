import { parseExactly } from "../api/json";
import { guessType } from "./pairs";

/** The values of a submitted form. */
export class Form {
  private readonly data: FormData;

  constructor(element: HTMLFormElement) {
    this.data = new FormData(element);
  }

  text(name: string) {
    const value = this.data.get(name);
    return typeof value === "string" ? value.trim() : "";
  }

  optional(name: string) {
    return this.text(name) || undefined;
  }

  /** A field that is disabled, or not on screen, is not in the form. */
  has(name: string) {
    return this.data.has(name);
  }

  isChecked(name: string) {
    return this.has(name);
  }

  /** The `env` and `vars` of `SettingsFields`. */
  settings() {
    return { env: this.optional("env"), vars: this.pairs("vars") };
  }

  /** Of a `VarsField` or a `LabelsField`. */
  pairs<T = unknown>(name: string) {
    return parseExactly(this.text(name)) as Record<string, T>;
  }

  number(name: string) {
    return this.text(name) ? Number(this.text(name)) : null;
  }

  /** Names with commas or spaces between them. */
  words(name: string) {
    return [...(this.text(name).match(/[^\s,]+/g) ?? [])];
  }

  /** The values of the ticked boxes that share this name. */
  ticked(name: string) {
    return this.data.getAll(name).filter((value) => typeof value === "string");
  }
}

/** `key=value` lines. Text that would pass for another type is in quotes. */
export function formatVars(vars: Record<string, unknown> = {}) {
  const isPlain = (text: unknown): text is string =>
    typeof text === "string" && text === text.trim() && !/[\r\n"]/.test(text) && guessType(text) === "text";
  return Object.entries(vars)
    .map(([key, value]) => `${key}=${isPlain(value) ? value : JSON.stringify(value)}`)
    .join("\n");
}

export const formatLabels = (labels: Record<string, string> = {}) =>
  Object.entries(labels)
    .map((pair) => pair.join("="))
    .join("\n");
