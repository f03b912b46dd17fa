import { useState } from "react";

/** A form's list. A row's key names its fields, so that what was typed stays with it when another is removed. */
export function useRows<T>(initial: T[] = []) {
  const [rows, setRows] = useState(() => initial.map((value, key) => ({ key, value })));
  return {
    rows,
    add: (value: T) => setRows([...rows, { key: (rows.at(-1)?.key ?? -1) + 1, value }]),
    remove: (key: number) => setRows(rows.filter((row) => row.key !== key)),
  };
}
