import createClient from "openapi-fetch";
import { accessToken, noteRefusal } from "../auth/tokens";
import { mayHoldLongInteger, parseExactly } from "./json";
import type { paths } from "./schema";
import type { FailureCode } from "./types";
import { fetchWithWaivers } from "./waivers";

type Problem = { code: FailureCode; detail: string; message: string };
type Asked = { path: string; isWrite: boolean; mustCreate: boolean };

function askedBy({ url, method, headers }: Request): Asked {
  const { pathname, searchParams } = new URL(url);
  const isWrite = method !== "GET" && searchParams.get("dry_run") !== "true";
  return { path: pathname, isWrite, mustCreate: headers.has("If-None-Match") };
}

/** For a reply that is not from Tenantry itself, and so has no code. */
const CODES: Record<number, FailureCode> = { 401: "not_signed_in", 403: "forbidden", 404: "not_found" };

/** A problem's detail starts with the field at fault, if there is one. */
const FIELD = /^(?:Failed to deserialize query string: )?([a-z_]+(?:[.[].*?)?): /;

/** A refusal by the API, or with status 0 no reply at all. */
export class ApiError extends Error {
  readonly code: FailureCode;
  /** Such as `strategy.waves[1].percent`. */
  readonly field?: string;
  /** The detail, less the field. */
  readonly reason: string;
  /** A write that Tenantry did not answer, and so may have made. */
  readonly isInDoubt: boolean;
  /** It was to create something that exists. */
  readonly isTaken: boolean;
  /** The record is not as it was read. */
  readonly isStale: boolean;

  constructor(
    readonly status: number,
    detail: string,
    code?: FailureCode,
    readonly request?: Asked,
  ) {
    super(detail);
    const [prefix = "", field] = FIELD.exec(detail) ?? [];
    this.code = code ?? CODES[status] ?? (status >= 500 ? "internal" : "conflict");
    this.isTaken = (status === 412 && !!request?.mustCreate) || (status === 409 && field === "id");
    this.isStale = status === 412 && !this.isTaken;
    this.isInDoubt = !!request?.isWrite && !code && (status === 0 || status >= 500);
    this.field = this.isTaken ? "id" : field;
    this.reason = detail.slice(prefix.length);
  }
}

export const isStale = (error: unknown) => error instanceof ApiError && error.isStale;

/** The reason, if the error is a 409 about this field. */
export function conflictAbout(field: string, error: unknown) {
  return error instanceof ApiError && error.status === 409 && error.field === field ? error.reason : undefined;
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
  async onResponse({ request, response }) {
    if (response.ok) {
      const text = await response.clone().text();
      if (mayHoldLongInteger(text)) exactBodies.set(response, parseExactly(text));
      return;
    }
    if (response.status === 401) await noteRefusal(request.headers.get("Authorization")?.replace("Bearer ", ""));
    // API Gateway's own refusals have a `message`, and a proxy's may not be JSON.
    const problem = (await response.json().catch(() => null)) as Partial<Problem> | null;
    const detail = problem?.detail ?? problem?.message ?? `HTTP ${response.status}`;
    throw new ApiError(response.status, detail, problem?.code, askedBy(request));
  },
  onError: ({ request, error }) =>
    new ApiError(0, error instanceof Error ? error.message : String(error), undefined, askedBy(request)),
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

/** A record whose version is its ETag. */
export const byVersion = <T extends { version: number }>(value: T): Tagged<T> => ({
  value,
  etag: `"${value.version}"`,
});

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
