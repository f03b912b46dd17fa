// Each write to the API by its name. One that has none does not compile.
import type { paths } from "../api/schema";
import type { useLanguage } from "../preferences";

type Method = "put" | "post" | "patch" | "delete";
type WriteTo<Path extends keyof paths> = {
  [M in Method]: paths[Path][M] extends undefined
    ? never
    : Path extends `/v1/${infer Route}`
      ? `${Uppercase<M>} ${Route}`
      : never;
}[Method];
type Write = { [Path in keyof paths]: WriteTo<Path> }[keyof paths];
type Language = ReturnType<typeof useLanguage>[0];

const NAMES: Record<Write, Record<Language, string>> = {
  "PUT app-groups/{id}": { en: "Save a group", ko: "그룹 저장" },
  "DELETE app-groups/{id}": { en: "Delete a group", ko: "그룹 삭제" },
  "PUT app-groups/{id}/apps/{app}/tag": { en: "Set a tag", ko: "태그 설정" },
  "POST app-groups/{id}/switch": { en: "Save apps and tags", ko: "앱과 태그 저장" },
  "POST app-groups/{id}/refresh": { en: "Refresh the template", ko: "템플릿 새로 고침" },
  "POST app-groups/{id}/propagate": { en: "Propagate", ko: "전파" },
  "POST app-groups/{id}/upgrade": { en: "Upgrade a group", ko: "그룹 업그레이드" },
  "POST app-groups/{id}/rollback": { en: "Roll back a group", ko: "그룹 롤백" },
  "POST app-groups/{id}/deployments": { en: "Deploy", ko: "배포" },
  "DELETE app-groups/{id}/deployments/{number}": { en: "Withdraw a deployment", ko: "배포 철회" },
  "POST app-groups/{id}/promote": { en: "Promote", ko: "승격" },
  "PUT app-groups/{id}/freeze": { en: "Freeze", ko: "동결" },
  "DELETE app-groups/{id}/freeze": { en: "Thaw", ko: "동결 해제" },
  "PUT app-planes/{id}": { en: "Save a plane", ko: "플레인 저장" },
  "DELETE app-planes/{id}": { en: "Delete a plane", ko: "플레인 삭제" },
  "POST app-planes/{id}/retry": { en: "Retry a plane", ko: "플레인 재시도" },
  "POST app-planes/{id}/adopt": { en: "Adopt tenants", ko: "테넌트 편입" },
  "POST app-planes/{id}/drift/fix": { en: "Fix drift", ko: "드리프트 복구" },
  "POST rollouts/{id}/approve": { en: "Approve a wave", ko: "웨이브 승인" },
  "POST rollouts/{id}/pause": { en: "Pause a rollout", ko: "롤아웃 일시 중지" },
  "POST rollouts/{id}/resume": { en: "Resume a rollout", ko: "롤아웃 재개" },
  "POST rollouts/{id}/retry": { en: "Retry a rollout", ko: "롤아웃 재시도" },
  "POST rollouts/{id}/cancel": { en: "Cancel a rollout", ko: "롤아웃 취소" },
  "DELETE rollouts/{id}": { en: "Delete a rollout’s record", ko: "롤아웃 기록 삭제" },
  "POST tenants": { en: "Sign a tenant up", ko: "테넌트 가입" },
  "PUT tenants/{id}": { en: "Save a tenant", ko: "테넌트 저장" },
  "PATCH tenants/{id}": { en: "Change a tenant", ko: "테넌트 변경" },
  "DELETE tenants/{id}": { en: "Offboard", ko: "오프보딩" },
  "DELETE tenants/{id}/offboarding": { en: "Call off an offboarding", ko: "오프보딩 철회" },
  "PUT tenants/{id}/exceptions/{app}": { en: "Set an exception", ko: "예외 설정" },
  "DELETE tenants/{id}/exceptions/{app}": { en: "Clear an exception", ko: "예외 해제" },
  "PUT tenants/{id}/pin": { en: "Pin", ko: "고정" },
  "DELETE tenants/{id}/pin": { en: "Unpin", ko: "고정 해제" },
  "PUT tenants/{id}/suspension": { en: "Suspend", ko: "정지" },
  "DELETE tenants/{id}/suspension": { en: "Resume a tenant", ko: "테넌트 재개" },
  "POST tenants/{id}/retry": { en: "Retry a tenant", ko: "테넌트 재시도" },
  "POST tenants/{id}/upgrade": { en: "Upgrade a tenant", ko: "테넌트 업그레이드" },
  "POST tenants/{id}/rollback": { en: "Roll back a tenant", ko: "테넌트 롤백" },
  "POST tenants/{id}/skip-window": { en: "Skip a window", ko: "변경 시간대 건너뛰기" },
  "POST tenants/{id}/forget": { en: "Forget a tenant", ko: "테넌트 레코드 삭제" },
  "PUT image-settings/{name}": { en: "Save an image setting", ko: "이미지 설정 저장" },
  "DELETE image-settings/{name}": { en: "Remove an image setting", ko: "이미지 설정 제거" },
  "PUT roles/{id}": { en: "Save a role", ko: "역할 저장" },
  "DELETE roles/{id}": { en: "Delete a role", ko: "역할 삭제" },
  "POST probes": { en: "Start a probe", ko: "프로브 시작" },
  "DELETE probes/{id}": { en: "Remove a probe", ko: "프로브 제거" },
  "POST restore": { en: "Restore a backup", ko: "백업 복원" },
};

const PATTERNS = Object.entries(NAMES).map(([write, names]) => ({
  pattern: new RegExp(`^${write.replace(" ", " /v1/").replace(/{\w+}/g, "([^/]+)")}$`),
  names,
}));

const SCREENS: Record<string, string> = {
  "app-groups": "groups",
  "app-planes": "planes",
  rollouts: "rollouts",
  tenants: "tenants",
};

/** What a record of the audit log was, what it was done to, and the page of that. */
export function describe({ method, path }: { method: string; path: string }, language: Language) {
  const [route = "", query] = path.split("?");
  const known = PATTERNS.find(({ pattern }) => pattern.test(`${method} ${route}`));
  const [id, part] = known?.pattern.exec(`${method} ${route}`)?.slice(1) ?? [];
  const screen = id && SCREENS[route.split("/")[2] ?? ""];
  const params = new URLSearchParams(query);
  const flags = (["dry_run", "confirm_removal", "ignore_freeze", "ignore_windows", "purge", "hotfix"] as const).filter(
    (flag) => params.has(flag) && params.get(flag) !== "false",
  );
  return { name: known?.names[language] ?? method, id, part, href: screen ? `/${screen}/${id}` : undefined, flags };
}
