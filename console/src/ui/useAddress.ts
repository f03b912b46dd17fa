import { useSearchParams } from "wouter";

/** Values that live in the address, so that a view can be shared and survives a reload. */
export function useAddress<Name extends string>() {
  const [params, setParams] = useSearchParams();

  function set(name: Name, value: string) {
    const next = new URLSearchParams(params);
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  }

  return { get: (name: Name) => params.get(name) ?? "", set, clear: () => setParams({}, { replace: true }) };
}
