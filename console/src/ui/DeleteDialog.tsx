import type { ReactNode } from "react";
import { ifMatch, type Tagged } from "../api/client";
import { Dialog, type Closable } from "./Dialog";
import { useAsOpened } from "./opening";

type Props = Closable & {
  record: Tagged<object>;
  title: string;
  submitLabel: string;
  remove: (header: ReturnType<typeof ifMatch>) => Promise<unknown>;
  children: ReactNode;
};

/** Deletes a record only as its user has seen it. */
export function DeleteDialog({ record, remove, children, ...dialog }: Props) {
  const { etag } = useAsOpened(record);
  return (
    <Dialog {...dialog} submit={() => remove(ifMatch(etag))} danger>
      <p>{children}</p>
    </Dialog>
  );
}
