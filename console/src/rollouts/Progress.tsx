import type { Counts } from "../api/types";
import { useText } from "./text";

/** `hasEnded` says that no wave will come for those that wait. */
export function Progress({ counts, hasEnded }: { counts: Counts; hasEnded: boolean }) {
  const t = useText();
  const done = counts.total - counts.pending - counts.waiting;
  const parts = { succeeded: counts.succeeded, failed: counts.failed, other: done - counts.succeeded - counts.failed };
  const words = [
    t.finished(done, counts.total),
    counts.failed > 0 && t.failedCount(counts.failed),
    hasEnded && counts.waiting > 0 && t.untouchedCount(counts.waiting),
  ];
  return (
    <div className="progress">
      <div role="progressbar" aria-label={t.progress} aria-valuemax={counts.total} aria-valuenow={done}>
        {Object.entries(parts).map(([name, count]) => (
          <div key={name} className={name} style={{ width: `${(100 * count) / (counts.total || 1)}%` }} />
        ))}
      </div>
      <small>{words.filter(Boolean).join(" · ")}</small>
    </div>
  );
}
