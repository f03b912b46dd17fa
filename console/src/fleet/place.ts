// Where the fleet was left, so that coming back from a tenant finds the same rows in view.
import { useEffect, useLayoutEffect, useRef } from "react";
import { useSearchParams } from "wouter";

let last = { search: "", top: 0, left: 0 };

/** With the filters that it was left with. */
export const fleetAddress = () => (last.search ? `/tenants?${last.search}` : "/tenants");

/** For an element around the table. Other filters start at the top, and keep the columns that are in view. */
export function usePlace() {
  const search = useSearchParams()[0].toString();
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (last.search !== search) last = { ...last, search, top: 0 };
    frame.current?.querySelector(".scroller")?.scrollTo(last);
  }, [search]);
  useEffect(() => {
    const scroller = frame.current?.querySelector(".scroller");
    const note = () => (last = { ...last, top: scroller!.scrollTop, left: scroller!.scrollLeft });
    scroller?.addEventListener("scroll", note);
    return () => scroller?.removeEventListener("scroll", note);
  }, []);
  return frame;
}
