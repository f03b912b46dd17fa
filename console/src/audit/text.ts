import { dictionary } from "../i18n/dictionary";

export const useText = dictionary(
  {
    auditHelp: "Every write to the API, refused ones too, newest first.",
    noWrites: "Nothing has been written yet",
    result: "Result",
    accepted: "Accepted",
    refused: "Refused",
    cutOff: "Cut off; it may have taken effect",

    flags: {
      dry_run: "Plan only",
      confirm_removal: "Removal confirmed",
      ignore_freeze: "Freeze ignored",
      ignore_windows: "Windows ignored",
      purge: "Data purged",
      hotfix: "Hotfix",
    },

    search: "Search",
    searchExample: "pin acme",
    since: "Since",
    until: "Until",
    onlyRefused: "Only refused requests",
    filter: "Filter",
    noMatch: "No write matches",
  },
  {
    auditHelp: "거부된 요청을 포함한 모든 API 쓰기를 최신순으로 보여 줍니다.",
    noWrites: "아직 기록된 쓰기가 없습니다",
    result: "결과",
    accepted: "수락됨",
    refused: "거부됨",
    cutOff: "중단됨 (반영되었을 수 있음)",

    flags: {
      dry_run: "계획만 확인",
      confirm_removal: "제거 확인",
      ignore_freeze: "동결 무시",
      ignore_windows: "변경 시간대 무시",
      purge: "데이터 완전 삭제",
      hotfix: "핫픽스",
    },

    search: "검색",
    searchExample: "고정 acme",
    since: "시작 시각",
    until: "종료 시각",
    onlyRefused: "거부된 요청만",
    filter: "필터 적용",
    noMatch: "조건에 맞는 쓰기가 없습니다",
  },
);
