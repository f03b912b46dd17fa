import { useState } from "react";
import { parseExactly } from "../api/json";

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
    return { env: this.optional("env"), vars: this.vars("vars") };
  }

  pairs<T>(name: string, parse: (value: string) => T) {
    return parsePairs(this.text(name), parse);
  }

  vars(name: string) {
    return parseVars(this.text(name));
  }

  /** The values of the ticked boxes that share this name. */
  ticked(name: string) {
    return this.data.getAll(name).filter((value) => typeof value === "string");
  }
}

function parsePairs<T>(text: string, parse: (value: string) => T) {
  const entries = linesOf(text).map((line) => {
    const [key = "", ...value] = line.split("=");
    return [key.trim(), parse(value.join("=").trim())] as const;
  });
  return Object.fromEntries(entries);
}

export const parseVars = (text: string) => parsePairs(text, parseValue);

export const linesOf = (text: string) => text.split("\n").filter((line) => line.trim());

/** JSON only where nothing is lost by it, so `4` is a number and `1.10` stays text. */
function parseValue(text: string): unknown {
  try {
    const value = parseExactly(text);
    return JSON.stringify(value) === text ? value : text;
  } catch {
    return text;
  }
}

/** `key=value` lines that read back as the same values, with the same types. */
export function formatVars(vars: Record<string, unknown> = {}) {
  const isPlain = (value: unknown): value is string =>
    typeof value === "string" && !/[\r\n]/.test(value) && parseValue(value.trim()) === value;
  return Object.entries(vars)
    .map(([key, value]) => `${key}=${isPlain(value) ? value : JSON.stringify(value)}`)
    .join("\n");
}

export const formatLabels = (labels: Record<string, string> = {}) =>
  Object.entries(labels)
    .map((pair) => pair.join("="))
    .join("\n");

/** A record as it was when its form opened. Saving against a later one would overwrite what the user never saw. */
export function useAsOpened<T>(record: T) {
  return useState(record)[0];
}
