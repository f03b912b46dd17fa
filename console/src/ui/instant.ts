/** What a `datetime-local` field holds, in the browser's zone, as the instant that the API takes. */
export function instantOf(local: string) {
  const date = new Date(local);
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString();
}

/** The reverse. An address holds the instant, so that it means the same in another zone. */
export function localOf(instant: string) {
  const date = new Date(instant);
  if (Number.isNaN(date.getTime())) return "";
  return new Date(date.getTime() - date.getTimezoneOffset() * 60_000).toISOString().slice(0, 19);
}
