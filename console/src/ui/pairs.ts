// A variable or a label as it is typed: a key, some text, and the type that the text is read as.
import { parseExactly } from "../api/json";

export const TYPES = ["text", "number", "boolean", "json"] as const;
export type ValueType = (typeof TYPES)[number];

/** With no `type`, it goes by the text. */
export type Pair = { id: string; key: string; text: string; type?: ValueType };

function parse(text: string) {
  try {
    return { value: parseExactly(text) };
  } catch {
    return undefined;
  }
}

function typeOfJson(json: string): ValueType {
  if (/^-?\d/.test(json)) return "number";
  return json === "true" || json === "false" ? "boolean" : "json";
}

/** A number only where nothing is lost by it, so `4` is one and `1.10` stays text. */
export function guessType(text: string): ValueType {
  const json = text.trim();
  if (/^[[{]/.test(json)) return "json";
  const parsed = parse(json);
  return parsed && JSON.stringify(parsed.value) === json && typeOfJson(json) !== "json" ? typeOfJson(json) : "text";
}

export const typeOf = ({ text, type }: Pair) => type ?? guessType(text);

/** Nothing if the text is not of the pair's type. */
export function read(pair: Pair) {
  const type = typeOf(pair);
  if (type === "text") return { value: pair.text };
  const parsed = parse(pair.text);
  return parsed && (type === "json" || typeOfJson(JSON.stringify(parsed.value)) === type) ? parsed : undefined;
}

export function pairOf(key: string, value: unknown): Pair {
  const json = JSON.stringify(value);
  const id = `saved ${key}`;
  return typeof value === "string"
    ? { id, key, text: value, type: "text" }
    : { id, key, text: json, type: typeOfJson(json) };
}

export const valuesOf = (pairs: Pair[]) =>
  Object.fromEntries(pairs.map((pair) => [pair.key, (read(pair) ?? { value: pair.text }).value]));

/** Pasted `key=value` lines. Labels may have commas between them too. */
export function split(pasted: string, isTyped: boolean) {
  const parts = pasted.split(isTyped ? /\r?\n/ : /\r?\n|,(?=\s*[\w./-]+=)/).filter((part) => part.trim());
  return parts.map((part) => {
    const [key = "", ...text] = part.split("=");
    return { key: key.trim(), text: text.join("=").trim() };
  });
}
