import { dictionary } from "../i18n/dictionary";

export const useText = dictionary(
  {
    states: { done: "Done", checking: "Checking…", lacking: "Needs values", broken: "Needs mending" },
    needsRole: "Your role cannot do this step. Ask an administrator.",
    groupStep: "Choose the apps",
    groupStepHelp: "An app group names your template and registry, and which apps are on.",
    noAppOn: (group: string) => `No app of ${group} is on, so a tenant would run nothing.`,
    lacks: (names: string) =>
      `The template reads ${names}, which nothing sets yet. Set them in the group or the plane, or each tenant must.`,
    planeStep: "Say where tenants live",
    planeStepHelp: "A plane is one cluster and the Git repository that its Argo CD reads.",
    planeFails: (plane: string) => `${plane} cannot take a tenant yet`,
    open: (id: string) => `Open ${id}`,
    checkAgain: "Check again",
    tenantStep: "Onboard a tenant",
    tenantStepHelp: "Tenantry writes its folder to Git, with every app that is on.",
  },
  {
    states: { done: "완료", checking: "확인 중…", lacking: "값 필요", broken: "수정 필요" },
    needsRole: "현재 역할로는 이 단계를 진행할 수 없습니다. 관리자에게 문의하세요.",
    groupStep: "앱 고르기",
    groupStepHelp: "앱 그룹에 템플릿과 레지스트리, 켜 둘 앱을 지정합니다.",
    noAppOn: (group) => `${group} 그룹에 켜진 앱이 없어 테넌트가 아무것도 실행하지 않습니다.`,
    lacks: (names) =>
      `템플릿이 읽는 ${names} 값이 아직 없습니다. 그룹이나 플레인에 설정하지 않으면 테넌트마다 입력해야 합니다.`,
    planeStep: "테넌트를 둘 곳 정하기",
    planeStepHelp: "플레인은 클러스터 하나와, 그 Argo CD가 읽는 Git 저장소입니다.",
    planeFails: (plane) => `${plane} 플레인은 아직 테넌트를 받을 수 없습니다`,
    open: (id) => `${id} 열기`,
    checkAgain: "다시 확인",
    tenantStep: "테넌트 온보딩",
    tenantStepHelp: "켜 둔 앱을 모두 담은 테넌트 폴더를 Tenantry가 Git에 씁니다.",
  },
);
