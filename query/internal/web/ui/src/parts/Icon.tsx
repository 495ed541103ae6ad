const paths = {
  agent: "M4 2v5a3 3 0 0 0 3 3h6M10 7l3 3-3 3",
  alert: "M8 2 1.5 13.5h13zM8 6.5v3M8 11.5v.1",
  chart: "M3.5 13.5v-5M8 13.5v-11M12.5 13.5v-8",
  check: "m3 8.5 3.5 3.5L13 4.5",
  chevron: "m6 4 4 4-4 4",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 5v3l2 1.5",
  close: "m4 4 8 8M12 4l-8 8",
  download: "M8 2v8M5 7l3 3 3-3M3 13h10",
  eye: "M1.5 8S4 3.5 8 3.5 14.5 8 14.5 8 12 12.5 8 12.5 1.5 8 1.5 8M8 6a2 2 0 1 0 0 4 2 2 0 0 0 0-4",
  file: "M4 2h5l3 3v9H4zM9 2v3h3",
  key: "M5 8a3 3 0 1 0 0 6 3 3 0 0 0 0-6M7.2 8.8l6-6M11.5 4.5l2 2",
  link: "m6.5 9.5 3-3M7 4.5l1-1A3.2 3.2 0 0 1 12.5 8l-1 1M9 11.5l-1 1A3.2 3.2 0 0 1 3.5 8l1-1",
  list: "M3 4h10M3 8h10M3 12h6",
  lock: "M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 0 1 5 0V7",
  message: "M2.5 3h11v8H7l-3 2.5V11H2.5z",
  model: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14 6.4 9.6 2 8l4.4-1.6z",
  moon: "M13.5 9.5A6 6 0 1 1 6.5 2.5a5 5 0 0 0 7 7",
  note: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 7.5V11M8 5.2v.1",
  person: "M8 2.5a2.6 2.6 0 1 0 0 5.2 2.6 2.6 0 0 0 0-5.2M3 13.5c0-2.2 2.2-3.5 5-3.5s5 1.3 5 3.5",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9M10.3 10.3l3.2 3.2",
  sun: "M8 5.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5M8 1.5v1M8 13.5v1M1.5 8h1M13.5 8h1M3.4 3.4l.7.7M11.9 11.9l.7.7M3.4 12.6l.7-.7M11.9 4.1l.7-.7",
  thought: "M6 11V9.5a4 4 0 1 1 4 0V11zM6.5 13.5h3",
  tool: "m3 4.5 3.5 3.5L3 11.5M8.5 11.5H13",
};

export type IconName = keyof typeof paths;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={paths[name]} />
    </svg>
  );
}
