import { plural } from "../i18n/common";
import { dictionary } from "../i18n/dictionary";

export const useText = dictionary(
  {
    fleetHelp: "Which tenant has which app, and at which tag.",
    search: "Search by ID, name or label",
    all: "All",
    allGroups: "All groups",
    allPlanes: "All planes",
    allTiers: "All tiers",
    anyApp: "Any app",
    hasApp: "Has the app",
    shown: (count: number, total: number) =>
      count === total ? plural(total, "tenant") : `${count.toLocaleString("en")} of ${plural(total, "tenant")}`,
    noMatch: "No tenant matches",
    clear: "Clear the filters",
    exportCsv: "Export CSV",
    off: "off",
    drift: {
      add: "Not added yet",
      remove: "Not removed yet",
      retag: "The group has another tag",
    },

    welcome: "Welcome to Tenantry",
    welcomeHelp: "Three steps lead to your first tenant.",
    done: "Done",
    needsRole: "Your role cannot do this step. Ask an administrator.",
    groupStep: "Choose the apps",
    groupStepHelp: "An app group names your template and registry, and which apps are on.",
    planeStep: "Say where tenants live",
    planeStepHelp: "A plane is one cluster and the Git repository that its Argo CD reads.",
    tenantStep: "Onboard a tenant",
    tenantStepHelp: "Tenantry writes its folder to Git, with every app that is on.",

    pastFleet: "At a date",
    pastFleetHelp: "The apps and tags that Git held of each tenant then. The time is in your browser’s zone.",
    noneThen: "There was no tenant then",
    noHistoryThen: "Its history does not go back so far",
  },
  {
    fleetHelp: "어느 테넌트가 어떤 앱을 어떤 태그로 쓰는지 보여 줍니다.",
    search: "ID, 이름, 레이블로 검색",
    all: "전체",
    allGroups: "모든 그룹",
    allPlanes: "모든 플레인",
    allTiers: "모든 티어",
    anyApp: "모든 앱",
    hasApp: "사용 중인 앱",
    shown: (count, total) =>
      `테넌트 ${total.toLocaleString("ko")}곳${count === total ? "" : ` 중 ${count.toLocaleString("ko")}곳`}`,
    noMatch: "조건에 맞는 테넌트가 없습니다",
    clear: "필터 지우기",
    exportCsv: "CSV 내보내기",
    off: "꺼짐",
    drift: {
      add: "아직 추가되지 않음",
      remove: "아직 제거되지 않음",
      retag: "그룹의 태그와 다름",
    },

    welcome: "Tenantry에 오신 것을 환영합니다",
    welcomeHelp: "세 단계만 거치면 첫 테넌트가 만들어집니다.",
    done: "완료",
    needsRole: "현재 역할로는 이 단계를 진행할 수 없습니다. 관리자에게 문의하세요.",
    groupStep: "앱 고르기",
    groupStepHelp: "앱 그룹에 템플릿과 레지스트리, 켜 둘 앱을 지정합니다.",
    planeStep: "테넌트를 둘 곳 정하기",
    planeStepHelp: "플레인은 클러스터 하나와, 그 Argo CD가 읽는 Git 저장소입니다.",
    tenantStep: "테넌트 온보딩",
    tenantStepHelp: "켜 둔 앱을 모두 담은 테넌트 폴더를 Tenantry가 Git에 씁니다.",

    pastFleet: "과거 시점",
    pastFleetHelp: "그 시점에 Git에 있던 테넌트별 앱과 태그입니다. 시각은 브라우저의 시간대를 따릅니다.",
    noneThen: "그 시점에는 테넌트가 없었습니다",
    noHistoryThen: "그 시점까지 거슬러 올라가는 이력이 없습니다",
  },
);
