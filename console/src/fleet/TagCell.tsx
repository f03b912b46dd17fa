import { useText } from "./text";

const SIGNS = { add: "+", remove: "−", retag: "≠" };

type Props = {
  has?: string;
  wanted?: string;
  /** What the column's head says already. */
  usual?: string;
  /** For rows of a fixed height. */
  mostLines?: number;
};

/** One app of one tenant: the tag that it has, marked if it is an exception or if something else is wanted. */
export function TagCell({ isException, ...tags }: Props & { isException: boolean }) {
  const t = useText();
  if (!isException) return <Tag {...tags} />;
  return (
    <span className="exception" title={t.exception}>
      <span aria-hidden>◆</span> {tags.has || tags.wanted ? <Tag {...tags} /> : t.off}
      <span className="unseen"> ({t.exception})</span>
    </span>
  );
}

function Tag({ has, wanted, usual, mostLines }: Props) {
  const t = useText();
  const tags = has ?? wanted;
  if (!tags) return <span className="muted">–</span>;
  const drift = has === wanted ? undefined : !has ? "add" : !wanted ? "remove" : "retag";
  const title = drift ? `${t.drift[drift]}: ${wanted ?? has}` : tags;
  if (!drift && tags === usual)
    return (
      <span className="usual" title={title}>
        <span className="unseen">{tags}</span>
      </span>
    );
  return (
    <code className={`tag ${drift ?? ""}`} title={title}>
      {drift && <span aria-hidden>{SIGNS[drift]} </span>}
      <Images {...{ tags, wanted, usual, mostLines }} />
      {drift && <span className="unseen"> ({t.drift[drift]})</span>}
    </code>
  );
}

type ImagesProps = Omit<Props, "has"> & { tags: string };

/** A line for each image that the head does not have. Where not all fit, those that are to change lead. */
function Images({ tags, usual = "", wanted = "", mostLines = Infinity }: ImagesProps) {
  const isIn = (list: string, image: string) => list.split(", ").includes(image);
  const images = tags.split(", ").filter((image) => !isIn(usual, image));
  if (images.length === 0) return <span className="unseen">{tags}</span>;
  if (images.length > mostLines) images.sort((a, b) => Number(isIn(wanted, a)) - Number(isIn(wanted, b)));
  const shown = images.slice(0, mostLines);
  return (
    <span className="images">
      {shown.join(",\n")}
      {images.length > shown.length && ` +${images.length - shown.length}`}
    </span>
  );
}

export function Legend({ isCompact }: { isCompact: boolean }) {
  const t = useText();
  return (
    <div className="row legend">
      {isCompact && (
        <small>
          <span className="usual" /> {t.usualTag}
        </small>
      )}
      {(["add", "remove", "retag"] as const).map((drift) => (
        <small key={drift}>
          <code className={`tag ${drift}`}>{SIGNS[drift]}</code> {t.drift[drift]}
        </small>
      ))}
      <small>
        <span className="exception">◆</span> {t.exception}
      </small>
    </div>
  );
}
