"""Times Forespeak beside its peers on the same weights, and prints the ratios. Above 1, Forespeak is faster.

    cargo build --release && cargo xtask pack
    python benches/peers.py [requests] [engine] [training] [replies] [http] [browser]

That needs torch, safetensors, onnx, onnxruntime and transformers, and `npm install --no-save onnxruntime-web`. On a
machine with a GPU, it needs only torch, the binary and this folder, and no network:

    python benches/peers.py --gpu --binary ./forespeak
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import networks
import torch
from networks import Network
from peer_jobs import Canvases, Forward, captured, median_ms

PARTS = ["requests", "engine", "training", "replies", "http", "browser"]
HERE = Path(__file__).parent
THREADS = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
Rows = dict[str, dict[str, Any]]


def bench(arguments: argparse.Namespace, *flags: object) -> Rows:
    device = "gpu" if arguments.gpu else "cpu"
    command = [arguments.binary, "bench", "--json", "--device", device, "--seconds", arguments.seconds, *flags]
    lines = subprocess.check_output([str(it) for it in command], text=True).splitlines()
    return {row["name"]: row for row in map(json.loads, lines)}


def expect(network: Network, folder: Path) -> torch.Tensor:
    """Writes the logits that every engine is checked against before it is timed."""
    probe = Canvases(network, "1x256")
    logits = network(probe.tokens, probe.scored).cpu()
    expected = {"tokens": probe.tokens[0].tolist(), "logits": logits.flatten().tolist()}
    (folder / "expected.json").write_text(json.dumps(expected))
    return logits


def time_peer(
    name: str, forward: Forward, network: Network, truth: torch.Tensor, ours: Rows, seconds: int
) -> dict[str, float]:
    probe = Canvases(network, "1x256")
    error = float((forward(probe.tokens, probe.scored).cpu() - truth).norm() / (truth - truth.mean()).norm())
    print(f"{name}: its logits are off by {error:.2g} of their spread", flush=True)
    assert error < 0.5, f"{name} computes something else"
    compile_job, times = captured if "graph" in name else lambda job: job, {}
    for row in (it for it in ours if it.startswith(("pass", "draft", "first-hitting"))):
        job, canvases = row.split(", ")[0], Canvases(network, row.split(", ")[1])
        if job == "pass":
            times[row] = median_ms(canvases.one_pass(forward, compile_job), seconds)
        else:
            times[row] = median_ms(canvases.draft(forward, compile_job, ours[row]["passes"]), seconds)
    return times


def report(ours: Rows, peers: dict[str, dict[str, float]]) -> None:
    print(f"\n| Row | Forespeak | {' | '.join(peers)} | Ratio |\n|---|---|{'---|' * len(peers)}---|")

    def line(name: str, own: str, theirs: str) -> None:
        times = [peer.get(theirs) for peer in peers.values()]
        cells = " | ".join(f"{it:,.1f}" if it else "" for it in [ours[own]["median_ms"], *times])
        print(f"| {name} | {cells} | {min(it for it in times if it) / ours[own]['median_ms']:.2f}x |")

    for row in (it for it in ours if any(it in peer for peer in peers.values())):
        line(row, row, row)
        if row.startswith("first-hitting"):
            line(f"our draft against their {row}", row.replace("first-hitting", "draft"), row)
    print("\nTimes are in ms. Forespeak's own rows:", *map(json.dumps, ours.values()), "", sep="\n", flush=True)


def keep_best(best: dict[str, dict[str, float]], name: str, times: dict[str, float]) -> None:
    best[name] = {row: min(it, best.get(name, times)[row]) for row, it in times.items()}


@torch.no_grad()
def engine(arguments: argparse.Namespace, folder: Path, canvases: str) -> None:
    device, first = "cuda" if arguments.gpu else "cpu", canvases.split(",")[0]
    exact, half = Network(folder, device), Network(folder, device, torch.bfloat16)
    truth, flags = expect(exact, folder), ["--drafter", folder, "--expect", folder / "expected.json", "--canvases"]
    fastest: dict[str, Forward] = {"PyTorch bf16": half}
    runs = [[canvases, "--rows", "pass,draft"], [first, "--rows", "first-hitting,step"]]
    contests = [(runs, fastest)]
    if arguments.gpu:
        fastest["PyTorch bf16 graph"] = half
    else:
        from onnx_peer import Session

        fastest["ONNX Runtime int8"] = Session(folder / "int8.onnx", THREADS)
        single: dict[str, Forward] = {"PyTorch f32": exact, "ONNX Runtime f32": Session(folder / "f32.onnx", THREADS)}
        contests.append(([[first, "--rows", "pass", "--exact"]], single))

    # A shared machine's speed drifts, so the sides take turns, and each keeps its best median.
    for runs, peers in contests:
        ours: Rows = {}
        theirs: dict[str, dict[str, float]] = {}
        for _ in range(arguments.rounds):
            for name, row in (it for run in runs for it in bench(arguments, *flags, *run).items()):
                ours[name] = min(row, ours.get(name, row), key=lambda it: it.get("median_ms", 0))
            for name, forward in reversed(peers.items()):
                # PyTorch's idle threads would spin beside ONNX Runtime's.
                torch.set_num_threads(1 if "ONNX" in name else THREADS)
                network = half if forward is half else exact
                keep_best(theirs, name, time_peer(name, forward, network, truth, ours, arguments.seconds))
        report(ours, theirs)


def requests(arguments: argparse.Namespace) -> None:
    """Whole requests have no peer. They are timed in the library, and through the command line."""
    for flags in ([], ["--draft"]):
        print(*map(json.dumps, bench(arguments, *flags).values()), sep="\n")
    move = json.loads((HERE.parent / "examples/bike.json").read_text()) | {"lookahead": 0}
    command, draft = [arguments.binary, "plan", "--json", "--device", "cpu"], (HERE / "headline.json").read_text()
    for name, stream in [
        ("5,000 moves", json.dumps(move) * 5000),
        ("1 headline draft", draft),
        ("6 of them", draft * 6),
    ]:
        job = partial(subprocess.run, command, input=stream.encode(), stdout=subprocess.DEVNULL, check=True)
        print(f"forespeak plan, {name}: {median_ms(job, arguments.seconds):,.0f} ms", flush=True)


def training(arguments: argparse.Namespace, folder: Path) -> None:
    ours, peers = bench(arguments, "--drafter", folder, "--canvases", "4x128", "--rows", "training"), {}
    for name, dtype in [("PyTorch f32", torch.float32), ("PyTorch bf16", torch.bfloat16)]:
        step = Canvases(Network(folder, "cuda" if arguments.gpu else "cpu", dtype), "4x128").training()
        peers[name] = {"training, 4x128": median_ms(step, arguments.seconds)}
    report(ours, peers)


def on_a_gpu(arguments: argparse.Namespace, scratch: Path) -> None:
    print(torch.cuda.get_device_name(), flush=True)
    subprocess.run([arguments.binary, "doctor"], check=True)
    for name, canvases in [("distilroberta", "1x256,1x128,1x512,16x128,16x512"), ("sedd-medium", "1x1024")]:
        networks.write_random(networks.SHAPES[name], scratch / name)
        print(f"\n## {name}, with random weights\n", flush=True)
        engine(arguments, scratch / name, canvases)
    training(arguments, scratch / "distilroberta")


def on_the_cpu(arguments: argparse.Namespace, folder: Path) -> None:
    import onnx_peer

    drafter = HERE.parent / "crates/planner/drafter"
    subprocess.run([arguments.binary, "export", drafter, "--out", folder, "--shard-size", "1024"], check=True)
    onnx_peer.write(network := Network(folder), folder)
    expect(network, folder)
    for part in arguments.parts or PARTS:
        print(f"\n## {part}\n", flush=True)
        if part == "requests":
            requests(arguments)
        elif part == "engine":
            engine(arguments, folder, arguments.canvases)
        elif part == "training":
            training(arguments, folder)
        else:
            script = (
                [sys.executable, HERE / "generation.py"] if part == "replies" else ["node", HERE / f"{part}.js", folder]
            )
            subprocess.run([str(it) for it in script], check=True, env=os.environ | {"FORESPEAK": arguments.binary})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--gpu", action="store_true", help="time wgpu beside CUDA, on random weights")
    parser.add_argument("--binary", default="target/release/forespeak")
    parser.add_argument("--canvases", default="1x256,1x128,1x512,16x128", help="for the CPU; the first is the headline")
    parser.add_argument("--rounds", type=int, default=2, help="how often each side of `engine` has its turn")
    parser.add_argument("--seconds", type=int, default=1, help="how long each row is repeated for")
    arguments = parser.parse_args()
    if not set(arguments.parts) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    torch.set_num_threads(THREADS)
    with tempfile.TemporaryDirectory() as scratch:
        (on_a_gpu if arguments.gpu else on_the_cpu)(arguments, Path(scratch) / "model")


if __name__ == "__main__":
    main()
