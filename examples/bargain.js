// Bargains with the npm package. `cargo xtask pack` makes it; install that file and run this beside it.

import { load } from "forespeak";

const planner = await load();
/** @type {import("forespeak").Goal} */
const goal = { type: "negotiate", role: "seller", item: "road bike", list_price: 300, limit: 220 };
/** @type {import("forespeak").Message[]} */
const messages = [];

for (const content of ["Would you take $180?", "I can go to $230.", "Deal!"]) {
  messages.push({ role: "user", content });
  const { reply, move } = await planner.plan({ goal, messages, lookahead: 0 });
  messages.push({ role: "assistant", content: reply, ...move });
  console.log(`> ${content}\n${reply}`);
}
