/** Which of a backend's models a request uses, and which it lacks. */

/** @import { Backend, Model, Request } from "../types.js" */

export const BUILT_IN_NAME = "built-in";

/** Request fields that give the move alone: with any wording, the planner calls no LLM or reply model. */
export const MOVE_ONLY = { lookahead: 0, wordings: ["…"] };

/**
 * The loaded models that can affect the move or the reply of `request`.
 * @param {Request} request
 * @param {Model[]} models
 */
export function selectModels({ goal, planner }, models) {
  return models.filter(({ kind, name, goal_type }) => {
    if (kind === "planner") return goal.type === "negotiate";
    if (kind === "task") return goal.type === (goal_type ?? name);
    return kind === "replier" || planner === "text";
  });
}

/**
 * A predicate that says which model `request` needs and how to load it, or undefined if none is missing.
 * @param {Request} request
 * @param {Backend} backend
 */
export function describeMissingModel({ goal, planner }, { tasks, hasDrafter, server }) {
  if (!tasks.some(({ name }) => name === goal.type)) {
    const remedy = server ? "Start the server with its --model" : "Load its bundle under “Models”";
    return `needs the model of the task “${goal.type}”. ${remedy}`;
  }
  if (planner !== "text" || hasDrafter) return undefined;
  const remedy = server ? "Start the server with --draft" : "Load it with “Write it out in words”";
  return `needs the drafter for its text search. ${remedy}`;
}
