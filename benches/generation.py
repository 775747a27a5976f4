"""Times reply generation beside `transformers`, on the same weights and threads.

    cargo build --release
    python benches/generation.py [MODEL]

The peer is timed in f32 and in bf16, and the faster counts. Both draw 32 tokens a reply with top-p 0.9, and stop at
no token. The rows are those of `forespeak bench --replier`.
"""

import json
import os
import statistics
import subprocess
import sys
import time

import torch
import transformers

ROWS = [(32, 1), (256, 1), (256, 4)]
NEW_TOKENS = 32
RUNS = 3


def median_ms(model: transformers.PreTrainedModel, prompt: int, replies: int) -> float:
    tokens = torch.tensor([[at * 7919 % model.config.vocab_size for at in range(prompt)]])
    settings = {"do_sample": True, "top_p": 0.9, "top_k": 0, "temperature": 1.0, "num_return_sequences": replies}
    times = []
    for _ in range(1 + RUNS):
        started = time.perf_counter()
        with torch.inference_mode():
            written = model.generate(
                tokens, attention_mask=torch.ones_like(tokens), max_new_tokens=NEW_TOKENS, eos_token_id=None, **settings
            )
        times.append(1000 * (time.perf_counter() - started))
        assert written.shape == (replies, prompt + NEW_TOKENS)
    return statistics.median(times[1:])


def main() -> None:
    name = sys.argv[1] if len(sys.argv) > 1 else "HuggingFaceTB/SmolLM2-135M-Instruct"
    torch.set_num_threads(os.cpu_count() or 1)
    binary = os.environ.get("FORESPEAK", "target/release/forespeak")
    command = [binary, "bench", "--replier", name, "--device", "cpu", "--json"]
    ours = [json.loads(line) for line in subprocess.check_output(command, text=True).splitlines()]
    peers = [transformers.AutoModelForCausalLM.from_pretrained(name, dtype=it) for it in ("float32", "bfloat16")]
    print("| Row | Forespeak | `transformers` f32 | bf16 | Ratio |\n|---|---|---|---|---|")
    for row, (prompt, replies) in zip(ours, ROWS, strict=False):
        single, half = (median_ms(peer, prompt, replies) for peer in peers)
        ratio = min(single, half) / row["median_ms"]
        print(f"| {row['name']} | {row['median_ms']:.0f} ms | {single:.0f} ms | {half:.0f} ms | {ratio:.1f}x |")


if __name__ == "__main__":
    main()
