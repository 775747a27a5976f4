"""Scores plans with GPT-2, which took no part in making them, beside the recorded dialogues.

    python benches/fluency.py PLANS.jsonl [MORE.jsonl ...] [--limit N]

The files come from `forespeak eval --draft --plans OUT.jsonl`. Repeating a word earns a low perplexity, so the entropy
of each text's own tokens stands beside it.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

JUDGE = "openai-community/gpt2"
RESAMPLES = 2000


class Judge:
    def __init__(self) -> None:
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.tokenizer = AutoTokenizer.from_pretrained(JUDGE)
        self.model = AutoModelForCausalLM.from_pretrained(JUDGE).to(self.device).eval()

    def score(self, turns: list[str]) -> tuple[float, int, float]:
        """The text's total surprise, its number of tokens, and their entropy. A turn is a line, with no speaker."""
        tokens = self.tokenizer("\n".join(turns)).input_ids[:1023]
        inputs = torch.tensor([[self.tokenizer.eos_token_id, *tokens]], device=self.device)
        with torch.no_grad():
            surprise = self.model(inputs, labels=inputs).loss.item() * len(tokens)
        shares = np.array(list(Counter(tokens).values())) / len(tokens)
        return surprise, len(tokens), float(-(shares * np.log(shares)).sum())


def perplexities(scores: np.ndarray) -> np.ndarray:
    """The perplexity of all the cases, and then of each resampling of them, which is the same for every file."""
    picks = np.random.default_rng(0).integers(len(scores), size=(RESAMPLES + 1, len(scores)))
    picks[0] = np.arange(len(scores))
    return np.exp(scores[picks, 0].sum(1) / scores[picks, 1].sum(1))


def with_interval(values: np.ndarray, form: str) -> str:
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return f"{values[0]:{form}} ({low:{form}} to {high:{form}})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--limit", type=int, help="score only the first N cases")
    arguments = parser.parse_args()
    files = {it.stem: [json.loads(line) for line in it.read_text().splitlines()] for it in arguments.files}
    texts = {name: [[turn["text"] for turn in case["plan"]] for case in cases] for name, cases in files.items()}
    texts["recorded"] = [case["reference"] for case in files[arguments.files[0].stem]]
    cases = min(arguments.limit or len(it) for it in texts.values())

    judge, first = Judge(), None
    for name, plans in texts.items():
        scores = np.array([judge.score(turns) for turns in plans[:cases]])
        own = perplexities(scores)
        first = own if first is None else first
        print(
            f"{name}: {cases} cases, perplexity {with_interval(own, '.1f')}, "
            f"{with_interval(own / first - 1, '+.1%')} on the first; "
            f"entropy {scores[:, 2].mean():.2f} nats over {scores[:, 1].mean():.0f} tokens",
            flush=True,
        )


if __name__ == "__main__":
    main()
