"""RoBERTa and SEDD in PyTorch, over the tensors of a checkpoint, and seeded random checkpoints of their real shapes.

As in the engine, the last layer past its attention and the head run only on the wanted rows.
"""

import json
import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

SIGMA = 1.0
SHAPES: dict[str, dict[str, Any]] = {
    "distilroberta": {
        "model_type": "roberta",
        "vocab_size": 50265,
        "hidden_size": 768,
        "intermediate_size": 3072,
        "num_hidden_layers": 6,
        "num_attention_heads": 12,
        "max_position_embeddings": 514,
        "type_vocab_size": 1,
        "layer_norm_eps": 1e-5,
    },
    "sedd-medium": {
        "tokens": 50257,
        "graph": {"type": "absorb"},
        "noise": {"type": "loglinear"},
        "model": {
            "hidden_size": 1024,
            "cond_dim": 128,
            "length": 1024,
            "n_blocks": 24,
            "n_heads": 16,
            "scale_by_sigma": False,
        },
    },
}


def write_random(config: dict[str, Any], folder: Path) -> None:
    generator, weights = torch.Generator().manual_seed(0), {}

    def matrix(name: str, *shape: int) -> None:
        weights[name] = 0.02 * torch.randn(shape, generator=generator)

    def dense(name: str, inputs: int, outputs: int, has_bias: bool = True) -> None:
        matrix(f"{name}.weight", outputs, inputs)
        if has_bias:
            matrix(f"{name}.bias", outputs)

    if "graph" in config:
        width, condition, rows = config["model"]["hidden_size"], config["model"]["cond_dim"], config["tokens"] + 1
        matrix("vocab_embed.embedding", rows, width)
        dense("sigma_map.mlp.0", 256, condition)
        dense("sigma_map.mlp.2", condition, condition)
        dense("output_layer.linear", width, rows)
        dense("output_layer.adaLN_modulation", condition, 2 * width)
        norms = ["output_layer.norm_final"]
        for at in (f"blocks.{index}" for index in range(config["model"]["n_blocks"])):
            dense(f"{at}.attn_qkv", width, 3 * width, has_bias=False)
            dense(f"{at}.attn_out", width, width, has_bias=False)
            dense(f"{at}.mlp.0", width, 4 * width)
            dense(f"{at}.mlp.2", 4 * width, width)
            dense(f"{at}.adaLN_modulation", condition, 6 * width)
            norms += [f"{at}.norm1", f"{at}.norm2"]
    else:
        width, inner = config["hidden_size"], config["intermediate_size"]
        for name, size in [
            ("word", "vocab_size"),
            ("position", "max_position_embeddings"),
            ("token_type", "type_vocab_size"),
        ]:
            matrix(f"roberta.embeddings.{name}_embeddings.weight", config[size], width)
        dense("lm_head.dense", width, width)
        matrix("lm_head.bias", config["vocab_size"])
        norms = ["roberta.embeddings.LayerNorm", "lm_head.layer_norm"]
        for at in (f"roberta.encoder.layer.{index}" for index in range(config["num_hidden_layers"])):
            for name in ("self.query", "self.key", "self.value", "output.dense"):
                dense(f"{at}.attention.{name}", width, width)
            dense(f"{at}.intermediate.dense", width, inner)
            dense(f"{at}.output.dense", inner, width)
            norms += [f"{at}.attention.output.LayerNorm", f"{at}.output.LayerNorm"]
        weights |= {f"{name}.bias": torch.zeros(width) for name in norms}
    folder.mkdir(parents=True, exist_ok=True)
    torch.save(weights | {f"{name}.weight": torch.ones(width) for name in norms}, folder / "pytorch_model.bin")
    (folder / "config.json").write_text(json.dumps(config))


class Network:
    """Called with `[batch, length]` tokens and rows of the flattened batch, it gives their logits."""

    def __init__(self, folder: Path, device: str = "cpu", dtype: torch.dtype = torch.float32) -> None:
        self.config = json.loads((folder / "config.json").read_text())
        if (folder / "manifest.json").exists():
            from safetensors.torch import load_file

            weights = load_file(folder / "weights-00001.safetensors")
        else:
            weights = torch.load(folder / "pytorch_model.bin")
        self.is_sedd = "graph" in self.config
        self.mask = self.config["tokens"] if self.is_sedd else self.config["vocab_size"] - 1
        listed = folder / "vocabulary.json"
        vocabulary = torch.tensor(json.loads(listed.read_text())) if listed.exists() else torch.arange(self.mask)
        head = ["roberta.embeddings.word_embeddings.weight", "lm_head.bias"]
        head = ["output_layer.linear.weight", "output_layer.linear.bias"] if self.is_sedd else head
        weights |= {"head.weight": weights[head[0]][vocabulary], "head.bias": weights[head[1]][vocabulary]}
        self.weights = {name: it.to(device, dtype) for name, it in weights.items()}
        self.vocabulary = vocabulary.to(device)
        self.adapter: dict[str, tuple[Tensor, Tensor]] = {}

    def __call__(self, tokens: Tensor, rows: Tensor) -> Tensor:
        return self.dense((self.sedd if self.is_sedd else self.roberta)(tokens, rows), "head").float()

    def dense(self, states: Tensor, name: str) -> Tensor:
        output = functional.linear(states, self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias"))
        return output + states @ self.adapter[name][0] @ self.adapter[name][1] if name in self.adapter else output

    def norm(self, states: Tensor, name: str) -> Tensor:
        gain, shift = self.weights[f"{name}.weight"], self.weights.get(f"{name}.bias")
        return functional.layer_norm(states, gain.shape, gain, shift, 1e-5)

    def roberta(self, tokens: Tensor, rows: Tensor) -> Tensor:
        words, places, kinds = (
            self.weights[f"roberta.embeddings.{it}_embeddings.weight"] for it in ("word", "position", "token_type")
        )
        hidden = self.norm(words[tokens] + places[2 : 2 + tokens.shape[1]] + kinds[0], "roberta.embeddings.LayerNorm")
        for index in range(layers := self.config["num_hidden_layers"]):
            at = f"roberta.encoder.layer.{index}"
            states = (self.dense(hidden, f"{at}.attention.self.{it}") for it in ("query", "key", "value"))
            attended = attend(*(it.unflatten(2, (self.config["num_attention_heads"], -1)) for it in states))
            if index + 1 == layers:
                hidden, attended = hidden.flatten(0, 1)[rows], attended.flatten(0, 1)[rows]
            hidden = self.norm(
                hidden + self.dense(attended, f"{at}.attention.output.dense"), f"{at}.attention.output.LayerNorm"
            )
            active = functional.gelu(self.dense(hidden, f"{at}.intermediate.dense"))
            hidden = self.norm(hidden + self.dense(active, f"{at}.output.dense"), f"{at}.output.LayerNorm")
        return self.norm(functional.gelu(self.dense(hidden, "lm_head.dense")), "lm_head.layer_norm")

    def sedd(self, tokens: Tensor, rows: Tensor) -> Tensor:
        sizes, hidden = self.config["model"], self.weights["vocab_embed.embedding"][tokens]

        def rates(count: int) -> Tensor:
            return torch.exp(torch.arange(count, device=tokens.device) * (-math.log(10_000) / count))

        angles = torch.arange(tokens.shape[1], device=tokens.device)[:, None, None] * rates(
            sizes["hidden_size"] // sizes["n_heads"] // 2
        )
        cos, sin = torch.cat([angles.cos()] * 2, 2).to(hidden), torch.cat([-angles.sin(), angles.sin()], 2).to(hidden)
        clock = torch.cat([(SIGMA * rates(128)).cos(), (SIGMA * rates(128)).sin()]).to(hidden)
        for layer in ("0", "2"):
            clock = functional.silu(self.dense(clock, f"sigma_map.mlp.{layer}"))
        for index in range(sizes["n_blocks"]):
            at = f"blocks.{index}"
            shift, scale, gate, fed_shift, fed_scale, fed_gate = self.dense(clock, f"{at}.adaLN_modulation").chunk(6)
            states = self.dense(self.norm(hidden, f"{at}.norm1") * (1 + scale) + shift, f"{at}.attn_qkv")
            query, key, value = states.unflatten(2, (3, sizes["n_heads"], -1)).unbind(2)
            query, key = (it * cos + it.roll(it.shape[3] // 2, 3) * sin for it in (query, key))
            attended = attend(query, key, value)
            if index + 1 == sizes["n_blocks"]:
                hidden, attended = hidden.flatten(0, 1)[rows], attended.flatten(0, 1)[rows]
            hidden = hidden + gate * self.dense(attended, f"{at}.attn_out")
            expanded = self.dense(self.norm(hidden, f"{at}.norm2") * (1 + fed_scale) + fed_shift, f"{at}.mlp.0")
            hidden = hidden + fed_gate * self.dense(functional.gelu(expanded, approximate="tanh"), f"{at}.mlp.2")
        shift, scale = self.dense(clock, "output_layer.adaLN_modulation").chunk(2)
        return self.norm(hidden, "output_layer.norm_final") * (1 + scale) + shift


def attend(*states: Tensor) -> Tensor:
    return functional.scaled_dot_product_attention(*(it.transpose(1, 2) for it in states)).transpose(1, 2).flatten(2)
