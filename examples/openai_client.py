"""Haggles through `forespeak serve` with the official client: `python examples/openai_client.py [BASE_URL]`."""

import sys

from openai import OpenAI

GOAL = {"type": "negotiate", "role": "seller", "item": "desk", "list_price": 120, "limit": 80}

client = OpenAI(base_url=sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8470/v1", api_key="unused")
for chunk in client.chat.completions.create(
    model="forespeak",
    messages=[{"role": "user", "content": "Would you take $60?"}],
    stream=True,
    extra_body={"forespeak": {"goal": GOAL}},
):
    print(chunk.choices[0].delta.content or "", end="")
print()
