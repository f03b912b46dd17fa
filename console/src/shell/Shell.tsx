import { use } from "react";
import { ErrorBoundary } from "react-error-boundary";
import { Link, Redirect, useLocation, useRoute } from "wouter";
import { SessionContext, useCan } from "../auth/session";
import { signOut } from "../auth/tokens";
import { Drafts } from "../groups/Drafts";
import { Icon } from "../ui/Icon";
import { Empty } from "../ui/Loaded";
import { ErrorNotice } from "../ui/Notice";
import { Page } from "../ui/Page";
import { AREAS, type Area } from "./areas";
import { Brand } from "./Brand";
import { FreezeQuestion } from "./FreezeQuestion";
import { HotfixQuestion } from "./HotfixQuestion";
import { Preferences } from "./Preferences";
import { useText } from "./text";

export function Shell() {
  const t = useText();
  const can = useCan();
  const { name, canSignOut } = use(SessionContext);
  const [location] = useLocation();
  const allowed = AREAS.filter((area) => can(...area.needsAnyOf));
  return (
    <div className="shell">
      <header className="sidebar">
        <a className="button skip" href="#content">
          {t.skip}
        </a>
        <Brand />
        <nav aria-label={t.navigation}>
          {allowed.map(({ name, path }) => (
            <Link key={path} href={path} aria-current={location.startsWith(path) ? "page" : undefined}>
              <Icon name={name} />
              {t[name]}
            </Link>
          ))}
        </nav>
        <div className="account">
          <span title={name}>{name}</span>
          {canSignOut && (
            <button className="button" onClick={() => void signOut()}>
              {t.signOut}
            </button>
          )}
          <Preferences />
        </div>
      </header>
      <main id="content" className="stack" tabIndex={-1}>
        <Drafts>
          <ErrorBoundary
            resetKeys={[location]}
            fallbackRender={({ error, resetErrorBoundary }) => (
              <ErrorNotice error={error as Error} retry={resetErrorBoundary} />
            )}
          >
            <Screen allowed={allowed} />
          </ErrorBoundary>
        </Drafts>
      </main>
      {can("propagate", "manage_tenants") && <FreezeQuestion />}
      <HotfixQuestion />
    </div>
  );
}

function Screen({ allowed }: { allowed: Area[] }) {
  const t = useText();
  const [location] = useLocation();
  const [, params] = useRoute<{ area: string; id?: string; tab?: string }>("/:area/:id?/:tab?");
  const area = AREAS.find(({ path }) => path === `/${params?.area}`);
  if (location === "/" && allowed[0]) return <Redirect to={allowed[0].path} replace />;
  if (location === "/" || (area && !allowed.includes(area))) {
    return (
      <Page title={t.noAccess}>
        <Empty icon="lock" title={t.errors.forbidden} help={t.noAccessHelp} />
      </Page>
    );
  }
  if (area && !params?.id) return <area.List />;
  // The key keeps one record's unsaved edits from showing on the next.
  if (area?.Detail && params?.id) return <area.Detail key={params.id} id={params.id} tab={params.tab} />;
  return (
    <Page title={t.errors.notFound}>
      <Empty icon="search" title={t.noSuchPage}>
        <Link href="/" className="button">
          {t.goHome}
        </Link>
      </Empty>
    </Page>
  );
}
