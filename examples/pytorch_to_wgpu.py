"""Trains a denoiser in PyTorch, exports its checkpoint, and checks that wgpu gives the same logits.

    python examples/pytorch_to_wgpu.py [--backbone NAME] [--forespeak PATH] [--out DIR]

It trains on CUDA where there is a GPU. It needs torch, transformers and safetensors.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from transformers import AutoModelForMaskedLM, AutoTokenizer

STEPS = 20
CHAT = (
    "\nsystem: Hi, how was your weekend?\nuser: Quiet. I took the dog to the park."
    "\nsystem: What kind of dog do you have?\nuser: A very old beagle, who hates the rain."
)


def train(backbone: str, folder: Path) -> None:
    """Leaves a checkpoint in `folder`, with its configuration, its tokenizer and some logits."""
    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(backbone)
    model = AutoModelForMaskedLM.from_pretrained(backbone, dtype=torch.float32).to(device).train()
    average = AveragedModel(model, multi_avg_fn=get_ema_multi_avg_fn(0.9))
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)
    clean = tokenizer([CHAT] * 4, return_tensors="pt").input_ids.to(device)
    for _ in range(STEPS):
        time = 0.05 + 0.95 * torch.rand(len(clean), 1, device=device)
        is_masked = torch.rand(clean.shape, device=device) < time
        noisy = clean.masked_fill(is_masked, tokenizer.mask_token_id)
        with torch.autocast(device, torch.bfloat16):
            surprise = torch.nn.functional.cross_entropy(model(noisy).logits.mT, clean, reduction="none")
        optimizer.zero_grad()
        (surprise * is_masked / time).mean().backward()
        optimizer.step()
        average.update_parameters(model)
    print(f"trained {STEPS} steps on {device}", flush=True)

    torch.save({"model": model.state_dict(), "ema": average.state_dict()}, folder / "checkpoint.pth")
    model.config.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    with torch.no_grad():
        save_file({"input_ids": noisy, "logits": average.eval()(noisy).logits}, folder / "expected.safetensors")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--backbone", default="distilbert/distilroberta-base")
    parser.add_argument("--forespeak", default="forespeak", help="the program")
    parser.add_argument("--out", help="where to keep the bundle")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        train(arguments.backbone, folder)
        export = ["export", str(folder / "checkpoint.pth"), "--out", arguments.out or str(folder / "bundle")]
        check = ["--check", str(folder / "expected.safetensors"), "--device", "gpu"]
        return subprocess.run([arguments.forespeak, *export, *check], check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
