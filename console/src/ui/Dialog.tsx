import {
  use,
  useId,
  useLayoutEffect,
  useRef,
  useState,
  type FormEvent,
  type ReactNode,
  type SyntheticEvent,
} from "react";
import { useWrite } from "../api/cache";
import { isStale } from "../api/client";
import { useCommonText } from "../i18n/dictionary";
import { FaultsContext, faultsApartFrom, faultsIn, focusFirst, placeRefusal, type Faults } from "./faults";
import { Form } from "./form";
import { Icon, type IconName } from "./Icon";
import { ErrorNotice } from "./Notice";
import { OpeningContext, useOpening } from "./opening";

export type Closable = { close: () => void };

type Props = Closable & {
  title: string;
  submitLabel: string;
  /** The dialog closes when this succeeds, unless it answers "stay-open". An error shows at its field, or below. */
  submit: (form: Form) => Promise<unknown>;
  /** Where "Cancel" would be ambiguous. */
  closeLabel?: string;
  /** Stays in view above the buttons. */
  footer?: ReactNode;
  blocked?: boolean;
  danger?: boolean;
  wide?: boolean;
  children: ReactNode;
};

/** A modal form that is open for as long as it is mounted. */
export function Dialog({
  title,
  submitLabel,
  submit,
  close,
  closeLabel,
  footer,
  blocked,
  danger,
  wide,
  children,
}: Props) {
  const t = useCommonText();
  const titleId = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const { round, news } = use(OpeningContext);
  const [faults, setFaults] = useState<Faults>(new Map());
  const isOver = useRef(false);

  function show(faults: Faults) {
    setFaults(faults);
    focusFirst(faults);
  }

  const write = useWrite(async ({ form }: { form: HTMLFormElement; round: number }) => {
    try {
      isOver.current = (await submit(new Form(form))) !== "stay-open";
    } catch (error) {
      const placed = placeRefusal(form, error);
      if (!placed) throw error;
      show(placed);
    }
  });
  // An error from before the user moved on to a newer version is past.
  const error = write.variables?.round === round ? write.error : null;

  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    // Closing it before it is removed gives the focus back to what opened it.
    return () => element?.close();
  }, []);

  function onSubmit(event: FormEvent<HTMLFormElement>) {
    event.preventDefault();
    if (isOver.current) return;
    const form = event.currentTarget;
    const found = faultsIn(form, t);
    show(found);
    // A control that is in no field has only the browser to speak for it.
    if (found.size > 0 || !form.reportValidity()) return;
    write.mutate({ form, round }, { onSuccess: () => isOver.current && close() });
  }

  // It stays while a write is under way, or a failure would have nowhere to show.
  function leave(event: SyntheticEvent) {
    if (write.isPending) event.preventDefault();
    else close();
  }

  return (
    <dialog
      ref={dialog}
      className={wide ? "wide" : undefined}
      aria-labelledby={titleId}
      // Escape is answered here, because `close` can come after the next key or reply.
      onCancel={leave}
      // A browser lets a page refuse only the first Escape, so after a second it opens again.
      onClose={() => dialog.current?.showModal()}
    >
      <form
        noValidate
        onSubmit={onSubmit}
        onChange={({ target }) => faults.size > 0 && setFaults(faultsApartFrom(faults, target))}
      >
        <h2 id={titleId}>{title}</h2>
        <div className="dialog-body stack">
          <FaultsContext value={faults}>{children}</FaultsContext>
        </div>
        <div className="dialog-footer stack tight">
          {footer}
          <ErrorNotice error={error} />
          <div className="row end">
            <button type="button" className="button" aria-disabled={write.isPending || undefined} onClick={leave}>
              {closeLabel ?? t.cancel}
            </button>
            {/* Not `disabled` while it waits, which would drop the focus. */}
            <button
              className={`button ${danger ? "danger" : "primary"}`}
              disabled={blocked || (!!news && isStale(error))}
              aria-disabled={write.isPending || undefined}
            >
              {submitLabel}
            </button>
          </div>
        </div>
      </form>
    </dialog>
  );
}

type ButtonProps = {
  label: string;
  /** For screen readers, where several buttons share a label. */
  name?: string;
  icon?: IconName;
  look?: "primary" | "quiet" | "risky";
  disabled?: boolean;
  /** Hides only the button, so that an open dialog can still say why it is too late. */
  hidden?: boolean;
  dialog: (close: () => void) => ReactNode;
};

export function DialogButton({ label, name, icon, look, disabled, hidden, dialog }: ButtonProps) {
  const [isOpen, setOpen] = useState(false);
  const opening = useOpening();
  return (
    <>
      {!hidden && (
        <button className={`button ${look ?? ""}`} aria-label={name} disabled={disabled} onClick={() => setOpen(true)}>
          {icon && <Icon name={icon} />}
          {label}
        </button>
      )}
      {isOpen && <OpeningContext value={opening}>{dialog(() => setOpen(false))}</OpeningContext>}
    </>
  );
}
