import type { ReactNode } from "react";
import { Link } from "wouter";
import { Icon } from "../ui/Icon";

type Props = { tone: "info" | "warn" | "bad"; title: ReactNode; action: ReactNode; children?: ReactNode };

/** One line of the overview: what it is, why, and what to do. */
export function Item({ tone, title, action, children }: Props) {
  return (
    <li className="need">
      <span className={`need-sign ${tone}`}>
        <Icon name={tone} />
      </span>
      <div className="need-text">
        <strong>{title}</strong>
        {children}
      </div>
      <div className="row">{action}</div>
    </li>
  );
}

export function Go({ to, isMain, children }: { to: string; isMain?: boolean; children: string }) {
  return (
    <Link href={to} className={`button ${isMain ? "primary" : ""}`}>
      {children}
    </Link>
  );
}
