// Haggles through `forespeak serve` with the official client: `node examples/openai_client.js [BASE_URL]`.

import OpenAI from "openai";

const goal = { type: "negotiate", role: "seller", item: "desk", list_price: 120, limit: 80 };

const client = new OpenAI({ baseURL: process.argv[2] ?? "http://127.0.0.1:8470/v1", apiKey: "unused" });
const completion = await client.chat.completions.create({
  model: "forespeak",
  messages: [{ role: "user", content: "Would you take $60?" }],
  ...{ forespeak: { goal } },
});
console.log(completion.choices[0].message.content);
