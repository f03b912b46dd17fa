/** The versions that a rollback can name, newest first, as the options of a list and their names. */
export function versionsBefore(latest = 1) {
  const options = Array.from({ length: latest - 1 }, (_, index) => String(latest - 1 - index));
  return { options, names: Object.fromEntries(options.map((number) => [number, `v${number}`])) };
}
