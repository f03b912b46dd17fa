import createClient from "openapi-fetch";
import { accessToken, dropTokens } from "../auth/tokens";
import { mayHoldLongInteger, parseExactly } from "./json";
import type { paths } from "./schema";
import { fetchWithWaivers } from "./waivers";

/** A refusal by the API, or with status 0 no reply at all. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    detail: string,
  ) {
    super(detail);
  }
}

/** The reason, if the error is a 409 about this field. */
export function conflictAbout(field: string, error: unknown) {
  const isAbout = error instanceof ApiError && error.status === 409 && error.message.startsWith(`${field}:`);
  return isAbout ? error.message.slice(field.length + 1).trim() : undefined;
}

/** Every call either succeeds or throws. */
export const api = createClient<paths>({ fetch: fetchWithWaivers });

/** The bodies that the client's own parsing would round. */
const exactBodies = new WeakMap<Response, unknown>();

api.use({
  async onRequest({ request }) {
    const token = await accessToken();
    if (token) request.headers.set("Authorization", `Bearer ${token}`);
  },
  async onResponse({ response }) {
    if (response.ok) {
      const text = await response.clone().text();
      if (mayHoldLongInteger(text)) exactBodies.set(response, parseExactly(text));
      return;
    }
    if (response.status === 401) await dropTokens();
    // API Gateway's own refusals have a `message`, and a proxy's may not be JSON.
    const problem = (await response.json().catch(() => null)) as { detail?: string; message?: string } | null;
    throw new ApiError(response.status, problem?.detail ?? problem?.message ?? `HTTP ${response.status}`);
  },
  onError: ({ error }) => new ApiError(0, error instanceof Error ? error.message : String(error)),
});

export type Reply<T> = Promise<{ data?: T; response: Response }>;

export async function body<T>(reply: Reply<T>) {
  const { data, response } = await reply;
  return (exactBodies.get(response) ?? data) as T;
}

/** A resource with the ETag that a write must name to replace it. */
export type Tagged<T> = { value: T; etag: string };

export async function tagged<T>(reply: Reply<T>): Promise<Tagged<T>> {
  return { value: await body(reply), etag: (await reply).response.headers.get("ETag") ?? "" };
}

export const ifMatch = (etag: string) => ({ "If-Match": etag });
export const ifVersion = (version: number) => ifMatch(`"${version}"`);
export const ifAbsent = { "If-None-Match": "*" };

export type ReadPage<T> = (query: { cursor?: string }) => Reply<{ items: T[]; next?: string | null }>;

export async function eachPage<P extends { next?: string | null }>(readPage: (query: { cursor?: string }) => Reply<P>) {
  const pages: P[] = [];
  do pages.push(await body(readPage({ cursor: pages.at(-1)?.next ?? undefined })));
  while (pages.at(-1)?.next);
  return pages;
}

export const allPages = async <T>(readPage: ReadPage<T>) => (await eachPage(readPage)).flatMap((page) => page.items);
