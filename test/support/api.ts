export const OPERATOR_KEY = "operator-key-for-tests-only";
export const ENCRYPTION_KEY = Buffer.alloc(32, 7).toString("base64");
export const LOOPBACK = "127.0.0.0/8,::1/128";

export interface RequestOptions {
  key?: string | null;
  org?: string;
  headers?: Record<string, string>;
}

/** Plain HTTP to the API, with no retries. A body that is a string or bytes is sent as it is. */
export function apiAt(url: string, defaultKey: string | null = OPERATOR_KEY, defaultOrg?: string) {
  async function request(method: string, path: string, body?: unknown, options: RequestOptions = {}) {
    const { key = defaultKey, org = defaultOrg, headers } = options;
    const response = await fetch(url + path, {
      method,
      headers: {
        ...(key && { authorization: `Bearer ${key}` }),
        ...(org && { "inturn-org": org }),
        ...(body !== undefined && { "content-type": "application/json" }),
        ...headers,
      },
      body: typeof body === "string" || body instanceof Uint8Array ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /json/.test(response.headers.get("content-type") ?? "");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  }

  /** Gives the answer's body, and throws on a refusal. */
  const expecting = (method: string) => async (path: string, body?: unknown, options?: RequestOptions) => {
    const answer = await request(method, path, body, options);
    if (answer.status >= 300) throw new Error(`${method} ${path} answered ${answer.status}: ${answer.text}`);
    return answer.body;
  };

  return {
    request,
    get: (path: string, options?: RequestOptions) => expecting("GET")(path, undefined, options),
    post: expecting("POST"),
    put: expecting("PUT"),
    patch: expecting("PATCH"),
    delete: (path: string, options?: RequestOptions) => expecting("DELETE")(path, undefined, options),
    /** The same API with another key, or for an org. */
    as: ({ key = defaultKey, org }: RequestOptions) => apiAt(url, key, org),
  };
}
