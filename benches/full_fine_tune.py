"""The drafter's peer: one epoch of full fine-tuning in PyTorch, scored on the drafter's own tokens and masks.

    python benches/full_fine_tune.py VALIDATION.json TRAIN.json [MORE.json ...]

The files come from `forespeak eval --cases FILE --canvases OUT.json`.
"""

import argparse
import json
import math
import random
from collections import Counter
from pathlib import Path
from typing import TypedDict

import torch
from tqdm import tqdm
from transformers import AutoModelForMaskedLM, get_linear_schedule_with_warmup

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH = 16
LEAST_MASKED = 0.05


class Canvas(TypedDict):
    tokens: list[int]
    scored: list[int]
    masks: list[list[int]]


class Denoiser:
    """A RoBERTa whose softmax is over the drafter's vocabulary."""

    def __init__(self, backbone: str, vocabulary: list[int], mask: int) -> None:
        self.model = AutoModelForMaskedLM.from_pretrained(backbone, dtype=torch.float32).to(DEVICE)
        self.vocabulary = torch.tensor(vocabulary, device=DEVICE)
        self.mask = mask

    def loss(self, batch: list[tuple[Canvas, list[int]]]) -> torch.Tensor:
        """The sum, over canvases with k of n positions masked, of n / k times their cross-entropy."""
        clean = torch.full((len(batch), max(len(canvas["tokens"]) for canvas, _ in batch)), -1)
        weights = torch.zeros(clean.shape)
        for row, (canvas, masked) in enumerate(batch):
            clean[row, : len(canvas["tokens"])] = torch.tensor(canvas["tokens"])
            weights[row, masked] = len(canvas["scored"]) / len(masked)
        clean, weights = clean.to(DEVICE), weights.to(DEVICE)
        is_masked = weights > 0
        noisy = clean.clamp(min=0).masked_fill(is_masked, self.mask)
        head = self.model.lm_head
        # Most CPUs only emulate bf16.
        with torch.autocast(DEVICE, torch.bfloat16, enabled=self.model.training and DEVICE == "cuda"):
            hidden = self.model.roberta(noisy, attention_mask=clean >= 0).last_hidden_state[is_masked]
            hidden = head.layer_norm(torch.nn.functional.gelu(head.dense(hidden)))
            logits = torch.nn.functional.linear(
                hidden, head.decoder.weight[self.vocabulary], head.bias[self.vocabulary]
            )
        truth = torch.searchsorted(self.vocabulary, clean[is_masked])
        surprise = torch.nn.functional.cross_entropy(logits.float(), truth, reduction="none")
        return (surprise * weights[is_masked]).sum()

    def perplexity(self, canvases: list[Canvas]) -> float:
        self.model.eval()
        with torch.no_grad():
            total = sum(self.loss([(it, masked) for masked in it["masks"]]).item() for it in canvases)
        return math.exp(total / sum(len(it["scored"]) * len(it["masks"]) for it in canvases))

    def tune(self, canvases: list[Canvas], learning_rate: float) -> None:
        torch.manual_seed(0)
        dice = random.Random(0)
        order = sorted(canvases, key=lambda it: len(it["tokens"]))
        batches = [order[start : start + BATCH] for start in range(0, len(order), BATCH)]
        dice.shuffle(batches)
        optimizer = torch.optim.AdamW(self.model.train().parameters(), learning_rate, fused=True)
        schedule = get_linear_schedule_with_warmup(optimizer, len(batches) // 20, len(batches))
        for alike in tqdm(batches, mininterval=10):
            batch = [
                (it, dice.sample(it["scored"], math.ceil(dice.uniform(LEAST_MASKED, 1) * len(it["scored"]))))
                for it in alike
            ]
            optimizer.zero_grad()
            (self.loss(batch) / sum(len(it["scored"]) for it, _ in batch)).backward()
            torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
            optimizer.step()
            schedule.step()


def unigram_perplexity(train: list[Canvas], validation: list[Canvas], vocabulary: list[int]) -> float:
    counts = Counter(it["tokens"][at] for it in train for at in it["scored"]) + Counter(vocabulary)
    tokens, total = [it["tokens"][at] for it in validation for at in it["scored"]], counts.total()
    return math.exp(sum(math.log(total / counts[token]) for token in tokens) / len(tokens))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--backbone", default="distilbert/distilroberta-base")
    parser.add_argument("--learning-rates", type=float, nargs="*", default=[2e-4])
    arguments = parser.parse_args()
    held_out, *others = (json.loads(file.read_text()) for file in arguments.files)
    validation = [it for it in held_out["canvases"] if it["scored"]]
    train = [it for file in others for it in file["canvases"] if it["scored"]]

    def fresh() -> Denoiser:
        return Denoiser(arguments.backbone, held_out["vocabulary"], held_out["mask"])

    print(f"token frequencies: {unigram_perplexity(train, validation, held_out['vocabulary']):.1f}")

    for learning_rate in arguments.learning_rates:
        denoiser = fresh()
        denoiser.tune(train, learning_rate)
        print(f"one epoch at {learning_rate:g} on {DEVICE}: {denoiser.perplexity(validation):.2f}", flush=True)


if __name__ == "__main__":
    main()
