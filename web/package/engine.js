/** The worker's side: serves calls with the wasm module. */

import { gather } from "./bundles.js";
import { gatherDrafter } from "./drafter.js";
import init, { Planner } from "./forespeak-web.js";

/** @import { Device } from "./index.js" */
/** @import { Call, Order, Platform } from "./protocol.js" */

/** After this many losses, `auto` gives the GPU up. */
const MOST_LOSSES = 2;

/**
 * @param {Call & { method: "load" }} call
 * @param {Platform} platform
 * @returns {Promise<Device>}
 */
async function choose({ choice, losses }, platform) {
  /** @param {string} reason @returns {Device} */
  const cpu = (reason) => ({ moves: "cpu", drafts: "cpu", reason });
  if (choice === "cpu") return cpu("the CPU was asked for");
  const adapter = await platform.adapter();
  if (choice === "gpu") {
    if (adapter === "none") throw new Error("there is no WebGPU here; use the device `auto` or `cpu`");
    return { moves: "gpu", drafts: "gpu", reason: `WebGPU was asked for, and has a ${adapter} adapter` };
  }
  if (adapter === "none") return cpu("there is no WebGPU here");
  if (adapter === "software") return cpu("WebGPU has only a software adapter, which is slower");
  if (losses >= MOST_LOSSES) return cpu("the GPU was lost more than once");
  return { moves: "cpu", drafts: "gpu", reason: "moves are quickest on the CPU, and drafts on the GPU" };
}

/**
 * @param {Platform} platform
 * @returns {(order: Order) => Promise<void>}
 */
export function serve(platform) {
  /** @type {Planner} */
  let planner;
  /** @type {Map<number, AbortController>} */
  const running = new Map();
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  /** Set while a bundle is being added, which borrows the module's planner mutably. @type {Promise<unknown> | undefined} */
  let activeUpdate;

  /**
   * The module serves one call at a time. Downloads go on beside it.
   * @param {AbortSignal} signal
   * @param {() => string | Promise<string>} work
   */
  function inTurn(signal, work) {
    const done = last.then(async () => {
      signal.throwIfAborted();
      return JSON.parse(await work());
    });
    last = done.catch(() => {});
    return done;
  }

  /**
   * Queues a call that changes the module's planner.
   * @param {AbortSignal} signal
   * @param {() => Promise<string>} update
   */
  function queueUpdate(signal, update) {
    return inTurn(signal, () => {
      const result = update();
      activeUpdate = result.catch(() => {}).then(() => (activeUpdate = undefined));
      return result;
    });
  }

  /**
   * @param {Call} call
   * @param {AbortSignal} signal
   * @param {(news: unknown) => void} tell
   */
  async function answer(call, signal, tell) {
    const job = { platform, signal, onProgress: tell };
    switch (call.method) {
      case "load": {
        const module_or_path = platform.fetch(new URL("./forespeak-web_bg.wasm", import.meta.url), {});
        const [device] = await Promise.all([choose(call, platform), init({ module_or_path })]);
        planner = await Planner.load(device.moves === "gpu", device.drafts === "gpu");
        return device;
      }
      case "plan": {
        /** @param {string | undefined} step */
        const goesOn = async (step) => {
          if (step) tell(JSON.parse(step));
          await platform.breathe();
          return !signal.aborted;
        };
        return inTurn(signal, () => planner.plan(call.request, call.isWatched, goesOn));
      }
      case "use": {
        const { files, ...rest } = await gather(call, job);
        return { task: await queueUpdate(signal, () => planner.add(files)), ...rest };
      }
      case "useDrafter": {
        const { adapter, backbone, card } = await gatherDrafter(call.hub, job);
        return { task: await queueUpdate(signal, () => planner.add_drafter(adapter, backbone)), card };
      }
      case "parsePrice":
        // It bypasses the queue, so that a form does not wait for a whole draft.
        while (activeUpdate) await activeUpdate;
        return JSON.parse(planner.parse_price(call.text));
      case "tasks":
        return inTurn(signal, () => planner.tasks());
      case "diagnose":
        return inTurn(signal, () => planner.diagnose());
    }
  }

  return async ({ id, call }) => {
    if (!call) return running.get(id)?.abort();
    const controller = new AbortController();
    running.set(id, controller);
    try {
      const result = await answer(call, controller.signal, (news) => platform.report({ id, news }));
      platform.report({ id, result });
    } catch (error) {
      const { message, field } = /** @type {Error & { field?: string }} */ (error);
      const hasCrashed = error instanceof WebAssembly.RuntimeError;
      platform.report(
        hasCrashed ? { lost: `the planner crashed: ${message}` } : { id, error: { message, field } },
      );
    } finally {
      running.delete(id);
    }
  };
}
