/** Complete programs that send the page's request. User text appears only in escaped literals. */

import { BUILT_IN_NAME, selectModels } from "./models.js";

/** @import { Asked, Backend, Model } from "../types.js" */

/** @typedef {{ title: string, code: string }} Step */
/** @typedef {NonNullable<Backend["server"]>} Server */

const DEFAULT_SERVER = { url: "http://127.0.0.1:8470/", hasKey: false };
const KEY_VARIABLE = "FORESPEAK_API_KEY";
const MAX_INLINE_LENGTH = 72;
const MODEL_FLAGS = { planner: "--model", task: "--model", drafter: "--drafter", replier: "--replier" };
const PYTHON_CONSTANTS = new Map([
  ["true", "True"],
  ["false", "False"],
  ["null", "None"],
]);
/** Characters that JSON leaves as they are, but that could end a script element or control a terminal. */
const UNSAFE_CHARACTERS = /[<\u007f-\u009f\u2028\u2029]/g;

/**
 * `value` as JSON, or as a Python literal, with short arrays and objects on one line.
 * @param {unknown} value
 * @param {"json" | "python"} syntax
 * @param {string} indent
 * @returns {string}
 */
function formatLiteral(value, syntax = "json", indent = "") {
  if (typeof value === "string") {
    const escape = (/** @type {string} */ it) => `\\u${it.charCodeAt(0).toString(16).padStart(4, "0")}`;
    return JSON.stringify(value.toWellFormed()).replaceAll(UNSAFE_CHARACTERS, escape);
  }
  if (typeof value !== "object" || value === null) {
    const json = JSON.stringify(value);
    return (syntax === "python" && PYTHON_CONSTANTS.get(json)) || json;
  }
  const innerIndent = indent + (syntax === "python" ? "    " : "  ");
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const entries = Object.entries(value)
    .filter(([, it]) => it !== undefined)
    .map(
      ([name, it]) =>
        (Array.isArray(value) ? "" : `${formatLiteral(name)}: `) + formatLiteral(it, syntax, innerIndent),
    );
  const line = open + entries.join(", ") + close;
  if (line.length <= MAX_INLINE_LENGTH) return line;
  return `${open}\n${innerIndent}${entries.join(`,\n${innerIndent}`)}\n${indent}${close}`;
}

/** @param {string} word */
const quoteForShell = (word) => (/^[\w./:-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {Model} model */
const isBuiltIn = ({ name }) => name === BUILT_IN_NAME;

/** The page does not know where a bundle is on disk. @param {Model} model */
const getPlaceholderPath = ({ name }) => `path/to/${name}`;

/**
 * @param {Model[]} models
 * @returns {Step}
 */
function createServeStep(models) {
  const bundles = models.filter((model) => !isBuiltIn(model));
  const flags = [
    ...bundles.flatMap((model) => [MODEL_FLAGS[model.kind], quoteForShell(getPlaceholderPath(model))]),
    ...(models.some(({ kind }) => kind === "drafter") ? ["--draft"] : []),
  ];
  return {
    title: `In the repository, start the server${bundles.length > 0 ? " with the path of your bundle" : ""}`,
    code: `cargo install --path crates/cli --locked\n${["forespeak serve", ...flags].join(" ")}`,
  };
}

/**
 * @param {Asked} request
 * @param {Server} server
 */
function createCurlCommand(request, { url, hasKey }) {
  const options = [
    `curl ${quoteForShell(`${url}v1/plan`)}`,
    '-H "Content-Type: application/json"',
    ...(hasKey ? [`-H "Authorization: Bearer $${KEY_VARIABLE}"`] : []),
    // The shell expands nothing in a quoted here-document, and no line of JSON can be its delimiter.
    "--data-binary @- <<'JSON'",
  ];
  return `${options.join(" \\\n  ")}\n${formatLiteral(request)}\nJSON`;
}

/**
 * @param {Asked} request
 * @param {Server} server
 */
function createNodeClient({ messages, ...settings }, { url, hasKey }) {
  return `import OpenAI from "openai";

const forespeak = ${formatLiteral(settings)};
const messages = ${formatLiteral(messages)};

const client = new OpenAI({
  baseURL: ${formatLiteral(`${url}v1`)},
  apiKey: ${hasKey ? `process.env.${KEY_VARIABLE}` : '"unused"'},
});
const completion = await client.chat.completions.create({ model: "forespeak", messages, forespeak });
console.log(completion.choices[0].message.content);`;
}

/**
 * @param {Asked} request
 * @param {Server} server
 */
function createPythonClient({ messages, ...settings }, { url, hasKey }) {
  return `${hasKey ? "import os\n\n" : ""}from openai import OpenAI

forespeak = ${formatLiteral(settings, "python")}
messages = ${formatLiteral(messages, "python")}

client = OpenAI(
    base_url=${formatLiteral(`${url}v1`)},
    api_key=${hasKey ? `os.environ["${KEY_VARIABLE}"]` : '"unused"'},
)
completion = client.chat.completions.create(
    model="forespeak", messages=messages, extra_body={"forespeak": forespeak}
)
print(completion.choices[0].message.content)`;
}

/**
 * @param {Asked} request
 * @param {Model[]} models
 */
function createPackageProgram(request, models) {
  const loadStatements = models.flatMap((model) => {
    if (!isBuiltIn(model))
      return `await planner.use(${formatLiteral(model.url ?? getPlaceholderPath(model))});\n`;
    return model.kind === "drafter" ? "await planner.useDrafter();\n" : [];
  });
  return `import { load } from "forespeak";

const request = ${formatLiteral(request)};

const planner = await load();
${loadStatements.join("")}const { reply, move } = await planner.plan(request);
console.log(reply);

// For the next move, add their answer after this message and plan again.
request.messages.push({ role: "assistant", content: reply, ...move });`;
}

/**
 * The steps of each way to get the move of `request`. A served page's steps call its own server.
 * @param {Asked} request
 * @param {Pick<Backend, "models" | "server">} backend
 * @returns {Record<"proxy" | "python" | "package" | "http", Step[]>}
 */
export function createSnippets(request, backend) {
  const models = selectModels(request, backend.models);
  const server = backend.server ?? DEFAULT_SERVER;
  const serveSteps = backend.server ? [] : [createServeStep(models)];
  const keyNote = server.hasKey ? `, with the server's key in ${KEY_VARIABLE}` : "";
  const needsPath = models.some((model) => !isBuiltIn(model) && !model.url);
  return {
    proxy: [
      ...serveSteps,
      { title: "Install the OpenAI client", code: "npm install openai" },
      {
        title: `Save this as bot.mjs and run it with Node${keyNote}`,
        code: createNodeClient(request, server),
      },
    ],
    python: [
      ...serveSteps,
      { title: "Install the OpenAI client", code: "pip install openai" },
      { title: `Save this as bot.py and run it${keyNote}`, code: createPythonClient(request, server) },
    ],
    package: [
      {
        title: "The package is not on npm. Make it in the repository, then install that file in your project",
        code: "cargo xtask pack\nnpm install path/to/repository/dist/forespeak-*.tgz",
      },
      {
        title: `Save this as bot.mjs${needsPath ? ", put in the path of your bundle," : ""} and run it with Node`,
        code: createPackageProgram(request, models),
      },
    ],
    http: [...serveSteps, { title: `Ask for the move${keyNote}`, code: createCurlCommand(request, server) }],
  };
}
