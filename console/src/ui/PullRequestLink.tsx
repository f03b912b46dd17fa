import { useCommonText } from "../i18n/dictionary";

/** The address comes from the Git host, so any but a web address stays text. Without a number, the address is shown. */
export function PullRequestLink({ url, number }: { url: string; number?: number }) {
  const t = useCommonText();
  const label = number === undefined ? <code className="lines">{url}</code> : t.pullRequestNumber(number);
  if (!/^https?:\/\//i.test(url)) return <span>{label}</span>;
  return (
    <a href={url} target="_blank" rel="noreferrer">
      {label}
    </a>
  );
}
