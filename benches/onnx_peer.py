"""A RoBERTa for ONNX Runtime, written with its fused operators so that no optimiser has to find them."""

from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from networks import Network
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from torch import Tensor


def write(network: Network, folder: Path) -> None:
    """Writes `f32.onnx` and `int8.onnx`."""
    weights, config = network.weights, network.config
    nodes: list[onnx.NodeProto] = []
    constants: list[TensorProto] = []

    def constant(value: Tensor) -> str:
        constants.append(numpy_helper.from_array(value.contiguous().numpy(), f"constant{len(constants)}"))
        return constants[-1].name

    def node(operator: str, *inputs: str | Tensor, **attributes: Any) -> str:  # noqa: ANN401
        domain = "com.microsoft" if operator in ("Attention", "BiasGelu", "SkipLayerNormalization") else ""
        names = [it if isinstance(it, str) else constant(it) for it in inputs]
        nodes.append(helper.make_node(operator, names, [f"value{len(nodes)}"], domain=domain, **attributes))
        return nodes[-1].output[0]

    def pair(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def activated(states: str, name: str) -> str:
        return node("BiasGelu", node("MatMul", states, pair(name)[0].T), pair(name)[1])

    def added(hidden: str, branch: str, at: str) -> str:
        weight, bias = pair(f"{at}.dense")
        return node(
            "SkipLayerNormalization",
            node("MatMul", branch, weight.T),
            hidden,
            *pair(f"{at}.LayerNorm"),
            bias,
            epsilon=1e-5,
        )

    def wanted(states: str) -> str:
        return node("Gather", node("Reshape", states, torch.tensor([1, -1, config["hidden_size"]])), "rows", axis=1)

    words, places, kinds = (
        weights[f"roberta.embeddings.{it}_embeddings.weight"] for it in ("word", "position", "token_type")
    )
    places_used = node("Slice", places[2:] + kinds[0], torch.tensor([0]), node("Shape", "tokens", start=1))
    hidden = node("Add", node("Gather", words, "tokens"), places_used)
    hidden = node("LayerNormalization", hidden, *pair("roberta.embeddings.LayerNorm"), epsilon=1e-5)
    for index in range(config["num_hidden_layers"]):
        at = f"roberta.encoder.layer.{index}"
        weight, bias = map(
            torch.cat, zip(*(pair(f"{at}.attention.self.{it}") for it in ("query", "key", "value")), strict=True)
        )
        attended = node("Attention", hidden, weight.T, bias, num_heads=config["num_attention_heads"])
        if index + 1 == config["num_hidden_layers"]:
            hidden, attended = wanted(hidden), wanted(attended)
        hidden = added(hidden, attended, f"{at}.attention.output")
        hidden = added(hidden, activated(hidden, f"{at}.intermediate.dense"), f"{at}.output")
    hidden = node("LayerNormalization", activated(hidden, "lm_head.dense"), *pair("lm_head.layer_norm"), epsilon=1e-5)
    logits = node("Add", node("MatMul", hidden, weights["head.weight"].T), weights["head.bias"])

    shapes = {"tokens": ["batch", "length"], "rows": ["wanted"]}
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name, shape in shapes.items()]
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, "wanted", len(network.vocabulary)])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(
        helper.make_graph(nodes, "roberta", inputs, [output], constants), opset_imports=opsets, ir_version=9
    )
    onnx.save(model, folder / "f32.onnx")
    quantize_dynamic(
        folder / "f32.onnx",
        folder / "int8.onnx",
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        extra_options={"DefaultTensorType": TensorProto.FLOAT},
    )


class Session:
    def __init__(self, file: Path, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self.session = onnxruntime.InferenceSession(file, options)

    def __call__(self, tokens: Tensor, rows: Tensor) -> Tensor:
        return torch.from_numpy(
            self.session.run(None, {"tokens": tokens.int().numpy(), "rows": rows.int().numpy()})[0][0]
        )
