import type { ReactNode } from "react";
import type { Hold } from "../api/types";
import { Notice } from "./Notice";
import { Time } from "./Time";

type Props = { hold: Hold; tone: "info" | "warn"; title: string; help?: string; actions?: ReactNode };

/** Why and since when something is pinned, suspended or frozen. */
export function HoldNotice({ hold, help, ...notice }: Props) {
  return (
    <Notice {...notice}>
      <p>
        <bdi>{hold.reason}</bdi> · <Time at={hold.at} />
      </p>
      {help && <p>{help}</p>}
    </Notice>
  );
}
