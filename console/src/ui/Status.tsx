import { useCommonText, wordFor } from "../i18n/dictionary";

const TONES = {
  good: ["SUCCESS", "SUCCEEDED", "PASSED", "CURRENT", "RELEASED"],
  info: ["READY", "IN_PROGRESS", "RUNNING", "PENDING", "LEAVING", "ROLLING"],
  warn: ["BEHIND", "PAUSED", "AWAITING_APPROVAL", "ROLLED_BACK", "SUSPENDED", "DROPPED"],
  bad: ["FAILED", "STOPPED"],
};

/** The status of anything. One that this page does not know is plain text in a neutral badge. */
export function Status({ value, words }: { value: string; words?: Record<string, string> }) {
  const t = useCommonText();
  const key = value.toUpperCase();
  const tone = Object.entries(TONES).find(([, statuses]) => statuses.includes(key))?.[0] ?? "";
  return <span className={`badge dotted ${tone}`}>{wordFor(words ?? t.statuses, key)}</span>;
}
