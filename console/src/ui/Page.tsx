import { useEffect, type ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useCommonText } from "../i18n/dictionary";

type Props = {
  title: string;
  parent?: { href: string; label: string };
  badge?: ReactNode;
  help?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
};

export const focusHeading = () => document.querySelector("h1")?.focus();

export function Page({ title, parent, badge, help, actions, children }: Props) {
  useEffect(() => {
    document.title = `${title} · Tenantry`;
  }, [title]);
  // No page load tells a screen reader, or the Tab key, that the screen has changed.
  useEffect(focusHeading, []);
  return (
    <>
      <header className="page-header">
        <div>
          {parent && <Link href={parent.href}>{parent.label}</Link>}
          <div className="row">
            <h1 tabIndex={-1}>{title}</h1>
            {badge}
          </div>
          {help && <p className="muted">{help}</p>}
        </div>
        <div className="row">{actions}</div>
      </header>
      {children}
    </>
  );
}

export function Section({ title, help, children }: { title: string; help?: string; children: ReactNode }) {
  return (
    <section className="stack tight">
      <div>
        <h2>{title}</h2>
        {help && <p className="muted">{help}</p>}
      </div>
      {children}
    </section>
  );
}

/** Each tab is a link, so that it has an address. `tabs` maps paths to labels. */
export function Tabs({ tabs }: { tabs: Record<string, string> }) {
  const t = useCommonText();
  const [location] = useLocation();
  return (
    <nav className="tabs" aria-label={t.sections}>
      {Object.entries(tabs).map(([href, label]) => (
        <Link key={href} href={href} aria-current={href === location ? "page" : undefined}>
          {label}
        </Link>
      ))}
    </nav>
  );
}

export const lines = (text: string) => text && <code className="lines">{text}</code>;

/** Labelled values. One without a value is left out. */
export function Facts({ facts, large }: { facts: [label: string, value: ReactNode][]; large?: boolean }) {
  return (
    <dl className={`card facts ${large ? "large" : ""}`}>
      {facts
        .filter(([, value]) => !!value || value === 0)
        .map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
