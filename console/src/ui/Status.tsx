import { useCommonText, wordFor } from "../i18n/dictionary";

const TONES = {
  good: ["SUCCESS", "SUCCEEDED", "PASSED", "CURRENT"],
  info: ["READY", "IN_PROGRESS", "RUNNING", "PENDING", "LEAVING"],
  warn: ["BEHIND", "PAUSED", "AWAITING_APPROVAL", "ROLLED_BACK", "SUSPENDED"],
  bad: ["FAILED"],
};

/** The status of anything. One that this page does not know is plain text in a neutral badge. */
export function Status({ value }: { value: string }) {
  const t = useCommonText();
  const key = value.toUpperCase();
  const tone = Object.entries(TONES).find(([, statuses]) => statuses.includes(key))?.[0] ?? "";
  return <span className={`badge dotted ${tone}`}>{wordFor(t.statuses, key)}</span>;
}
