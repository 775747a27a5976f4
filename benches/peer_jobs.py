"""What the peers are timed on: the jobs of `forespeak bench --canvases`.

Their samplers skip top-p and the choice of the surest masks, which favours them.
"""

import statistics
import time
from collections.abc import Callable

import torch
from networks import Network
from torch import Tensor
from torch.nn import functional

SCORED = 8
RANK = 16

Forward = Callable[[Tensor, Tensor], Tensor]
Job = Callable[[], object]


def median_ms(job: Job, seconds: float) -> float:
    times: list[float] = []
    while not times or sum(times) < seconds * (1 if len(times) >= 5 else 5):
        started = time.perf_counter()
        job()
        times.append(time.perf_counter() - started)
    return 1000 * statistics.median(times)


def captured(job: Job) -> Job:
    """`job` as one CUDA graph."""
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        job()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        job()
    # The graph reads tensors that only `job` keeps alive.
    return lambda: (graph.replay(), job)


class Canvases:
    """Must match `Shape::canvas` in crates/cli/src/bench/engine.rs."""

    def __init__(self, network: Network, shape: str) -> None:
        batch, length = map(int, shape.split("x"))
        self.network, self.masks, vocabulary = network, length * 15 // 32, network.vocabulary
        places = torch.arange(length, device=vocabulary.device)
        self.whole = vocabulary[places * 7919 % len(vocabulary)].repeat(batch, 1)
        self.tokens = self.whole.masked_fill(places >= length - self.masks, network.mask)
        self.starts = length * torch.arange(batch, device=vocabulary.device)[:, None]
        self.scored = (self.starts + places[-SCORED:]).flatten()

    def one_pass(self, forward: Forward, compile_job: Callable[[Job], Job]) -> Job:
        logits = forward(self.tokens, self.scored)
        job = compile_job(lambda: logits.copy_(forward(self.tokens, self.scored)))
        return lambda: (job(), logits.cpu())

    def draft(self, forward: Forward, compile_job: Callable[[Job], Job], passes: int) -> Job:
        """With a pass for each mask, this is the first-hitting sampler."""
        length, device, each = self.tokens.shape[1], self.tokens.device, -(-self.masks // passes)
        order = length - 1 - torch.randperm(self.masks, device=device).repeat(2)[: passes * each].view(passes, each)
        canvas, step = self.tokens.clone(), torch.zeros(1, dtype=torch.long, device=device)

        def unmask() -> None:
            rows = (self.starts + order[step]).flatten()
            chances = torch.softmax(forward(canvas, rows) / 0.8, 1)
            drawn = (chances / torch.empty_like(chances).exponential_()).argmax(1)
            canvas.view(-1).scatter_(0, rows, self.network.vocabulary[drawn])
            step.add_(1).remainder_(passes)

        unmask()
        job = compile_job(unmask)

        def run() -> None:
            canvas.copy_(self.tokens)
            for _ in range(passes):
                job()
            assert self.network.mask not in canvas.cpu()

        return run

    def training(self) -> Job:
        """A step of AdamW on an adapter for every linear layer, with half of each canvas masked."""
        network, rows = self.network, torch.arange(0, self.whole.numel(), 2, device=self.whole.device)
        for name, weight in network.weights.items():
            if weight.dim() == 2 and "embed" not in name and name != "head.weight":
                down, up = weight.new_empty(weight.shape[1], RANK).normal_(0, 0.02), weight.new_zeros(RANK, len(weight))
                network.adapter[name.removesuffix(".weight")] = down.requires_grad_(), up.requires_grad_()
        optimiser = torch.optim.AdamW([it for pair in network.adapter.values() for it in pair], 1e-4)
        truth = torch.searchsorted(network.vocabulary, self.whole.flatten()[rows])
        masked = self.whole.flatten().index_fill(0, rows, network.mask).view_as(self.whole)

        def step() -> float:
            optimiser.zero_grad()
            (loss := functional.cross_entropy(network(masked, rows), truth)).backward()
            optimiser.step()
            return loss.item()

        step()
        return step
