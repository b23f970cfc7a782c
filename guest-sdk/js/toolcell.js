// Write toolcell plugins as JavaScript functions. wit/ has the contract of each capability.
//
// HTTP is the standard `fetch`. An error of the host is an `Error` whose message can go to a model
// as it is, and whose `kind` is the case of the WIT's error, such as "not-found".
import * as hostContext from "toolcell:plugin/context@0.1.0";
import * as hostExec from "toolcell:plugin/exec@0.1.0";
import * as hostFs from "toolcell:plugin/fs@0.1.0";
import * as hostStore from "toolcell:plugin/store@0.1.0";
import * as hostTools from "toolcell:plugin/tools@0.1.0";

/**
 * The type of an argument: its JSON Schema, and for an editor, the type of its values.
 * @template T
 * @typedef {{ schema: object, optional?: boolean, value?: T }} Type
 */

/**
 * @template {Record<string, Type<any>>} Fields
 * @typedef {{ [Name in keyof Fields]: Fields[Name] extends Type<infer T> ? T : never }} Values
 */

const type = (schema, description) => ({ schema: { ...schema, description } });

/** Types for a tool's `input`. Each takes a description last, which is all that a model has to go by. */
export const t = {
  /** @type {(description?: string) => Type<string>} */
  string: (description) => type({ type: "string" }, description),
  /** @type {(description?: string) => Type<number>} */
  number: (description) => type({ type: "number" }, description),
  /** @type {(description?: string) => Type<number>} */
  integer: (description) =>
    type({ type: "integer", minimum: Number.MIN_SAFE_INTEGER, maximum: Number.MAX_SAFE_INTEGER }, description),
  /** @type {(description?: string) => Type<boolean>} */
  boolean: (description) => type({ type: "boolean" }, description),
  /** @type {(description?: string) => Type<unknown>} */
  any: (description) => type({}, description),
  /** @type {<const T extends string>(values: T[], description?: string) => Type<T>} */
  enum: (values, description) => type({ type: "string", enum: values }, description),
  /** @type {<T>(items: Type<T>, description?: string) => Type<T[]>} */
  array: (items, description) => type({ type: "array", items: items.schema }, description),
  /** @type {<F extends Record<string, Type<any>>>(fields: F, description?: string) => Type<Values<F>>} */
  object(fields, description) {
    const entries = Object.entries(fields);
    const properties = Object.fromEntries(entries.map(([name, field]) => [name, field.schema]));
    const required = entries.filter(([, field]) => !field.optional).map(([name]) => name);
    return type({ type: "object", properties, required, additionalProperties: false }, description);
  },
  /** @type {<T>(inner: Type<T>) => Type<T | undefined>} */
  optional: (inner) => ({ ...inner, optional: true }),
};

const registered = new Map();
const REQUESTS = ["files", "stores", "hosts", "connections", "tools", "commands"];

/**
 * Adds a tool. It gets what it requests here and the operator allows. What `run` returns is the
 * result: text as it is, and anything else as JSON. If it throws, its writes are dropped.
 *
 * @template {Record<string, Type<any>>} Input
 * @param {{ name: string, description: string, input?: Input, readOnly?: boolean,
 *   files?: "read" | "write", stores?: string[], hosts?: string[], connections?: string[],
 *   tools?: string[], commands?: string[], run: (input: Values<Input>) => unknown }} definition
 */
export function tool({ name, description, input = {}, readOnly = false, run, ...requests }) {
  const unknown = Object.keys(requests).find((key) => !REQUESTS.includes(key));
  const untyped = Object.keys(input).find((key) => !input[key]?.schema);
  const fault =
    ((!name || !description || !run) && "needs a name, a description and `run`") ||
    (registered.has(name) && "is there twice") ||
    (unknown && `has \`${unknown}\`, which is none of input, readOnly, ${REQUESTS.join(", ")}`) ||
    (untyped && `needs a type such as t.string() for \`${untyped}\``);
  if (fault) throw new Error(`the tool \`${name}\` ${fault}`);
  const declared = { name, description, input_schema: t.object(input).schema, read_only: readOnly, requests };
  registered.set(name, { declared, run });
}

/** What JSON would otherwise lose: a Map, a Set, and the bindings' 64-bit numbers. */
function plain(_, value) {
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (value instanceof Map) return Object.fromEntries(value);
  return value instanceof Set ? [...value] : value;
}

function toBytes(data) {
  if (typeof data === "string") return new TextEncoder().encode(data);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  throw new TypeError(`data is text or bytes, and not of the type ${typeof data}; try JSON.stringify`);
}

const toJson = (value) => JSON.stringify(value, plain);
const toText = (bytes) => new TextDecoder().decode(bytes);

// The engine's own returns every redirect. A GET's are followed here, without its headers.
const fetchOnce = globalThis.fetch;
globalThis.fetch = async (input, options) => {
  const { method = input.method ?? "GET", redirect } = options ?? {};
  let [url, response] = [String(input.url ?? input), await fetchOnce(input, options)];
  for (let hops = 0; method.toUpperCase() === "GET" && redirect !== "manual"; hops++) {
    const location = [301, 302, 303, 307, 308].includes(response.status) && response.headers.get("location");
    if (!location) break;
    if (hops === 10 || redirect === "error") throw new Error(`the redirect to ${location} is not followed`);
    url = new URL(location, url).href;
    response = await fetchOnce(url);
  }
  return response;
};

/** A plain `Error` is a message. Any other is likely a bug, and says where it is. */
function explain(error) {
  if (!(error instanceof Error)) return typeof error === "string" ? error : String(error?.message ?? toJson(error));
  if (error.constructor === Error) return error.message;
  // The bundler adds functions of its own around each that is async.
  const frames = error.stack.trim().split("\n").filter((frame) => !/^(asyncGeneratorStep|_next|_asyncToGenerator)/.test(frame));
  return [error, ...frames].join("\n  at ");
}

export const handler = {
  describe: () => toJson({ tools: [...registered.values()].map(({ declared }) => declared) }),

  async call(name, json) {
    try {
      const result = await registered.get(name).run(JSON.parse(json));
      if (result === undefined) return [];
      return [typeof result === "string" ? { tag: "text", val: result } : { tag: "json", val: toJson(result) }];
    } catch (error) {
      throw { tag: "other", val: explain(error) };
    }
  },
};

function host(operation, ...parameters) {
  try {
    return operation(...parameters);
  } catch (error) {
    if (!error.payload) throw error;
    throw Object.assign(new Error(error.payload.val), { kind: error.payload.tag });
  }
}

const BYTE_ORDER_MARKS = [
  ["utf-32", [0xff, 0xfe, 0, 0]],
  ["utf-32", [0, 0, 0xfe, 0xff]],
  ["utf-16le", [0xff, 0xfe]],
  ["utf-16be", [0xfe, 0xff]],
  ["utf-8", [0xef, 0xbb, 0xbf]],
];

/** The sandbox's files. Relative paths start at /workspace. Data is text or a `Uint8Array`. */
export const fs = {
  /** @type {(path: string) => Uint8Array} */
  read: (path) => host(hostFs.read, path),
  /**
   * As its byte order mark says, or else in `encoding`. Malformed bytes are an error.
   * @type {(path: string, encoding?: string) => string}
   */
  readText(path, encoding = "utf-8") {
    const bytes = fs.read(path);
    const [marked] = BYTE_ORDER_MARKS.find(([, mark]) => mark.every((byte, at) => bytes[at] === byte)) ?? [];
    if (marked === "utf-32") throw new Error(`\`${path}\` is UTF-32; convert it to UTF-8`);
    const decoder = new TextDecoder(marked ?? encoding, { fatal: true });
    try {
      return decoder.decode(bytes);
    } catch {
      throw new Error(`\`${path}\` is not ${decoder.encoding.toUpperCase()}`);
    }
  },
  write: (path, data) => host(hostFs.write, path, toBytes(data)),
  append: (path, data) => host(hostFs.append, path, toBytes(data)),
  /** @type {(path: string) => boolean} */
  exists: (path) => host(hostFs.exists, path),
  stat: (path) => host(hostFs.stat, path),
  /** @type {(path?: string) => string[]} */
  readdir: (path = ".") => host(hostFs.readdir, path).map((entry) => entry.name),
  mkdir: (path) => host(hostFs.mkdir, path, true),
  move: (from, to) => host(hostFs.mv, from, to),
  remove: (path, { recursive = false } = {}) => host(hostFs.rm, path, recursive, false),
};

/** JSON values by store name and key. */
export const store = {
  /** `undefined` if the key is absent. */
  get(name, key) {
    const entry = host(hostStore.get, name, key);
    return entry && JSON.parse(entry.value);
  },
  put: (name, key, value) => void host(hostStore.put, name, key, toJson(value), { tag: "always" }),
  /** @type {(name: string, key: string) => boolean} */
  delete: (name, key) => host(hostStore.delete, name, key),
  /** Each `[key, value]`, in key order. */
  *entries(name, prefix = "") {
    let page = {};
    do {
      page = host(hostStore.list, name, prefix, page.cursor, 1000);
      yield* page.entries.map((entry) => [entry.key, JSON.parse(entry.value)]);
    } while (page.cursor !== undefined);
  },
};

/** Other tools, inside this call's transaction. */
export const tools = {
  /** Returns the tool's JSON, or else its text. */
  call(name, input = {}) {
    const blocks = host(hostTools.call, name, toJson(input));
    const json = blocks.find((block) => block.tag === "json");
    return json ? JSON.parse(json.val) : blocks.flatMap((block) => (block.tag === "text" ? [block.val] : [])).join("\n");
  },
};

/** The shell and other commands, likewise. */
export const exec = {
  /** Runs one, such as `["bash", "-c", "ls"]`. */
  run(argv, stdin = "") {
    const { exitCode, stdout, stderr } = host(hostExec.run, { argv, stdin: toBytes(stdin) });
    return { exitCode, stdout: toText(stdout), stderr: toText(stderr) };
  },
};

/** The call in progress. `console.log` goes to the operator's log. */
export const context = {
  config: () => JSON.parse(hostContext.config()),
  taskId: () => hostContext.taskId(),
  progress: (done, total, message) => hostContext.progress(done, total, message),
};
