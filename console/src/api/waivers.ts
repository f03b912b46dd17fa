// Any write can meet a freeze or an unpromoted tag, so the client asks about them here, and no button or dialog has to.

/** The refusals that can be waived, each with the parameter that does it. */
const PARAMETERS = { group_frozen: "ignore_freeze", not_promoted: "hotfix" };

export type Waivable = keyof typeof PARAMETERS;
export type Refusal = { detail: string; path: string };
/** Answers with the parameter's value, or with nothing to let the refusal stand. */
type Ask = (refusal: Refusal) => Promise<string | undefined>;

const askers = new Map<string, Ask>();

/** Names who asks the user, until the returned function is called. */
export function askAbout(code: Waivable, ask: Ask) {
  askers.set(code, ask);
  return () => void askers.delete(code);
}

/** Adds a waiver to the address if the user gives one, and says whether it did. */
async function waive(response: Response, url: URL) {
  if (response.status !== 409) return false;
  const problem = (await response
    .clone()
    .json()
    .catch(() => null)) as { code: Waivable; detail?: string } | null;
  const ask = problem && askers.get(problem.code);
  if (!ask || url.searchParams.has(PARAMETERS[problem.code])) return false;
  const value = await ask({ detail: problem.detail ?? "", path: url.pathname });
  if (value) url.searchParams.set(PARAMETERS[problem.code], value);
  return !!value;
}

/** As `fetch`, but a refused request is sent again if the user says so. A hotfix in a freeze needs both waivers. */
export async function fetchWithWaivers(request: Request) {
  const { method, headers } = request;
  const [url, copy] = [new URL(request.url), request.clone()];
  let response = await fetch(request);
  while (await waive(response, url))
    response = await fetch(url, { method, headers, body: (await copy.clone().text()) || undefined });
  return response;
}
