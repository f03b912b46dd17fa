const CIRCLE = "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18z";

const PATHS = {
  overview: "M4 11l8-7 8 7v9h-5v-6H9v6H4z",
  fleet: "M4 4h6v6H4zM14 4h6v6h-6zM4 14h6v6H4zM14 14h6v6h-6z",
  groups: "M8 6h8a6 6 0 0 1 0 12H8A6 6 0 0 1 8 6zM16 10a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
  pipeline: "M4 6l6 6-6 6M13 6l6 6-6 6",
  rollouts: "M21 3 3 10l8 3 3 8zM21 3 11 13",
  planes: "M4 4h16v6H4zM4 14h16v6H4zM8 7h.01M8 17h.01",
  images: "M12 3 4 7v10l8 4 8-4V7zM4 7l8 4 8-4M12 11v10",
  audit: "M6 3h12v18H6zM9.5 8h5M9.5 12h5M9.5 16h3",
  roles: "M12 4a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM4 21a8 6 0 0 1 16 0",
  lock: "M5 11h14v10H5zM8 11V7a4 4 0 0 1 8 0v4",
  plus: "M12 5v14M5 12h14",
  cross: "M6 6l12 12M18 6 6 18",
  check: "m5 13 4 4L19 7",
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14zM16 16l5 5",
  info: `${CIRCLE}M12 11v5M12 8h.01`,
  good: `${CIRCLE}M8 12l3 3 5-6`,
  warn: "M12 3 2 20h20zM12 10v4M12 17h.01",
  bad: `${CIRCLE}M12 8v5M12 16h.01`,
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg className="icon" viewBox="0 0 24 24" aria-hidden>
      <path d={PATHS[name]} />
    </svg>
  );
}
