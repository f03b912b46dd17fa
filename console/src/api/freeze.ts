// Any write can meet a freeze, so the client asks about it here, and no button or dialog has to.

type Ask = (detail: string) => Promise<boolean>;

let ask: Ask | undefined;

/** Names who asks the user, until the returned function is called. */
export function askAboutFreezes(asker: Ask) {
  ask = asker;
  return () => void (ask = undefined);
}

async function isOverridden(response: Response) {
  if (response.status !== 409) return false;
  const problem = (await response
    .clone()
    .json()
    .catch(() => null)) as { code?: string; detail?: string } | null;
  return problem?.code === "group_frozen" && ask?.(problem.detail ?? "");
}

/** As `fetch`, but a request that a freeze refuses is sent once more if the user says so. */
export async function fetchPastFreeze(request: Request) {
  const copy = request.clone();
  const response = await fetch(request);
  if (!(await isOverridden(response))) return response;
  const url = new URL(copy.url);
  url.searchParams.set("ignore_freeze", "true");
  return fetch(url, { method: copy.method, headers: copy.headers, body: (await copy.text()) || undefined });
}
