/** How each type of goal is introduced: its name, a conversation under way, and things to say in it. */

import { price } from "./format.js";

/** @import { KeywordsGoal, NegotiateGoal, RecommendGoal, Request, Task, Turn } from "../types.js" */

/** @type {Map<string, { label: string, about: string, request: Request }>} */
export const BUILT_IN = new Map(
  Object.entries({
    negotiate: {
      label: "Bargain",
      about: "It haggles over a price, and never goes past its limit.",
      request: {
        goal: {
          type: "negotiate",
          role: "seller",
          item: "road bike",
          description: "56 cm aluminium frame. New tyres. Pick-up only.",
          list_price: 300,
          target: 300,
          limit: 200,
        },
        messages: [
          { role: "user", content: "Hi! Is the bike still for sale?" },
          { role: "assistant", content: "It is. I'm asking $300.", act: "propose", price: 300 },
          { role: "user", content: "What size is the frame? I could pay $180." },
        ],
      },
    },
    recommend: {
      label: "Recommend",
      about: "It warms the other side up, and picks the moment to propose an item.",
      request: {
        goal: {
          type: "recommend",
          item: "Spirited Away",
          domain: "movie",
          profile: { name: "Sam", likes: ["drawing"], rejects: ["horror"] },
          knowledge: [["Spirited Away", "director", "Hayao Miyazaki"]],
        },
        messages: [
          { role: "user", content: "I have a free evening for once." },
          {
            role: "assistant",
            content: "Hi! What would you say if I brought up “drawing”?",
            act: "chat-about-stars",
          },
          { role: "user", content: "I love drawing!" },
          {
            role: "assistant",
            content: "What comes to mind when you hear “movie”?",
            act: "chat-about-stars",
          },
          { role: "user", content: "I love a good movie." },
        ],
      },
    },
    keywords: {
      label: "Keywords",
      about: "It steers the talk through your keywords, in order.",
      request: {
        goal: { type: "keywords", keywords: ["weekend", "dog", "park", "rain", "coffee", "book"] },
        messages: [{ role: "user", content: "Hi, how are you?" }],
      },
    },
    reach: {
      label: "Reach",
      about: "It leads the talk to a sentence that you want said.",
      request: {
        goal: {
          type: "reach",
          utterances: [
            "Our cooking class teaches quick recipes.",
            "You could learn quick recipes in our cooking class.",
          ],
        },
        messages: [{ role: "user", content: "I never know what to make for dinner." }],
      },
    },
  }),
);

/**
 * @param {Pick<Task, "name" | "example">} task
 * @returns {Request}
 */
export function opening({ name, example }) {
  return structuredClone(BUILT_IN.get(name)?.request ?? { goal: example ?? { type: name } });
}

/**
 * Who is who, for the person who plays the other side.
 * @param {Turn} turn
 */
export function scene({ request: { goal } }) {
  switch (goal.type) {
    case "negotiate": {
      const { role, item, list_price, limit } = /** @type {NegotiateGoal} */ (goal);
      const you = role === "seller" ? "buying" : "selling";
      return `You are ${you}: ${item}, listed at ${price(list_price, goal)}. The planner's limit is ${price(limit, goal)}.`;
    }
    case "recommend":
      return `The planner wants you to say yes to “${/** @type {RecommendGoal} */ (goal).item}”.`;
    case "keywords":
      return `The planner steers to: ${/** @type {KeywordsGoal} */ (goal).keywords.join(", ")}.`;
    case "reach":
      return "Chat about anything. The planner works towards its sentence.";
    default:
      return `You are the other side of the task “${goal.type}”.`;
  }
}

/**
 * @param {Turn} turn
 * @returns {string[]}
 */
export function suggestions({ request: { goal }, answer, outcome }) {
  if (outcome.status !== "open") return [];
  switch (goal.type) {
    case "negotiate": {
      const expected = answer.plan.find(
        ({ role, act, price }) => role === "user" && act !== "agree" && price,
      );
      return [
        expected?.price ? `How about ${price(expected.price, goal)}?` : "",
        /** @type {NegotiateGoal} */ (goal).role === "seller"
          ? "What's your lowest?"
          : "What's your best offer?",
        answer.move.price ? "Deal!" : "",
      ].filter(Boolean);
    }
    case "recommend":
      return ["I love that!", "Not really my thing.", "Yes, please."];
    case "keywords":
    case "reach":
      return ["Sure, go on.", "I had a long day at work."];
    default:
      return [];
  }
}
