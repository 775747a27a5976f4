"""PADPP's learner beside Envelope and GPI-LS from morl-baselines, on two problems whose optimum is known.

    cargo build --release --workspace --example tabular
    OMP_NUM_THREADS=1 RAYON_NUM_THREADS=1 taskset -c 0 python benches/morl.py

Every learner sees the same observations, and is scored by its greedy returns under the same preferences. A peer
is scored as it goes, off the clock, and stops as soon as it meets the target.
"""

import argparse
import contextlib
import io
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import gymnasium
import mo_gymnasium
import numpy as np
from morl_baselines.common.performance_indicators import hypervolume
from morl_baselines.multi_policy.envelope.envelope import Envelope
from morl_baselines.multi_policy.gpi_pd.gpi_pd import GPILS

GAMMA = 0.99
HORIZON = 100
SCALE = 3
LEARNER = Path(__file__).parents[1] / "target/release/examples/tabular"


@dataclass
class Problem:
    name: str
    make: Callable[[], gymnasium.Env]
    preferences: np.ndarray
    measure: Callable[[np.ndarray, np.ndarray], float]
    target: float
    steps: int
    settings: dict[str, float]

    def __post_init__(self) -> None:
        """Lists the states by trying every action from each."""
        start = self.make()
        paths: list[list[int]] = [[]]
        self.states = {tuple(start.reset(seed=0)[0]): 0}
        self.transitions: list[list[tuple[list[float], int | None]]] = []
        for path in paths:
            self.transitions.append([])
            for action in range(start.action_space.n):
                start.reset()
                for step in [*path, action]:
                    seen, reward, has_ended, *_ = start.step(step)
                if not has_ended and tuple(seen) not in self.states:
                    self.states[tuple(seen)] = len(self.states)
                    paths.append([*path, action])
                self.transitions[-1].append((reward.tolist(), None if has_ended else self.states[tuple(seen)]))
        self.observations = SCALE * np.eye(len(self.states), dtype=np.float32)
        front = np.array(start.unwrapped.pareto_front(GAMMA))
        self.best = self.measure(front[(self.preferences @ front.T).argmax(1)], self.preferences)

    def environment(self) -> gymnasium.Env:
        space = gymnasium.spaces.Box(0, SCALE, (len(self.states),))
        return gymnasium.wrappers.TransformObservation(
            self.make(), lambda seen: self.observations[self.states.get(tuple(seen), 0)], space
        )

    def share(self, returns: np.ndarray) -> float:
        return self.measure(returns, self.preferences) / self.best

    def greedy_return(self, agent: Envelope | GPILS, preference: np.ndarray) -> np.ndarray:
        total, state = np.zeros(len(preference)), 0
        chosen: dict[int, int] = {}
        for step in range(HORIZON):
            if state not in chosen:
                chosen[state] = int(agent.eval(self.observations[state], preference))
            reward, following = self.transitions[state][chosen[state]]
            total += GAMMA**step * np.array(reward)
            if following is None:
                break
            state = following
        return total

    def ours(self, seed: int) -> tuple[float, float]:
        table = {
            "observations": self.observations.tolist(),
            "transitions": self.transitions,
            "horizon": HORIZON,
            "gamma": GAMMA,
            "preferences": self.preferences.tolist(),
        }
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "table.json")
            file.write_text(json.dumps(table | self.settings))
            done = subprocess.run([LEARNER, file, str(self.steps), str(seed)], capture_output=True, check=True)
        result = json.loads(done.stdout)
        return result["seconds"], self.share(np.array(result["returns"]))

    def peer(self, name: str, seed: int, limit: float) -> tuple[float, float]:
        """The seconds until it met the target, or else `limit`, and the best share that it reached."""
        spent, best, since = 0.0, 0.0, time.perf_counter()

        def watch(seen: np.ndarray) -> np.ndarray:
            nonlocal spent, best, since
            if time.perf_counter() - since > limit / 12:
                spent += time.perf_counter() - since
                best = max(best, self.share(np.array([self.greedy_return(agent, it) for it in self.preferences])))
                since = time.perf_counter()
                if best >= self.target or spent >= limit:
                    raise TimeoutError
            return seen

        watched = gymnasium.wrappers.TransformObservation(self.environment(), watch, None)
        # Small and quick to learn, as ours is. The library's own sizes take far longer on a CPU.
        settings = {"net_arch": [64, 64], "learning_rate": 2e-3, "batch_size": 64, "gamma": GAMMA, "seed": seed}
        settings |= {"initial_epsilon": 1.0, "final_epsilon": 0.3, "epsilon_decay_steps": 2000}
        settings |= {"target_net_update_freq": 50, "gradient_updates": 1, "log": False, "device": "cpu"}
        floor = np.zeros(self.preferences.shape[1])
        with contextlib.suppress(TimeoutError), contextlib.redirect_stdout(io.StringIO()):
            if name == "Envelope":
                agent = Envelope(watched, **settings)
                agent.train(10**9)
            else:
                agent = GPILS(watched, **settings)
                agent.train(10**9, self.environment(), floor, None, 10, 1, timesteps_per_iter=1000, checkpoints=False)
        return spent, best


def problems() -> list[Problem]:
    line = np.linspace(0, 1, 101, dtype=np.float32)
    return [
        Problem(
            "Deep Sea Treasure, hypervolume",
            lambda: mo_gymnasium.make("deep-sea-treasure-v0"),
            np.stack([line, 1 - line], 1),
            lambda returns, _: hypervolume(np.array([0.0, -25.0]), returns),
            target=0.99,
            steps=6000,
            settings={"persistence": 10, "learning_rate": 3e-3},
        ),
        Problem(
            "Fruit Tree, expected utility",
            lambda: mo_gymnasium.make("fruit-tree-v0", depth=6),
            np.random.default_rng(0).dirichlet(np.ones(6), 200).astype(np.float32),
            lambda returns, preferences: float((returns * preferences).sum(1).mean()),
            target=0.98,
            steps=10000,
            settings={"persistence": 1, "learning_rate": 8e-3},
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--patience", type=float, default=3, help="a peer's time, as a multiple of our slowest run")
    arguments = parser.parse_args()
    for problem in problems():
        print(f"{problem.name}: the best is {problem.best:.4f}, and the target {problem.target:.0%} of that")
        runs = {"PADPP": [problem.ours(seed) for seed in range(arguments.seeds)]}
        limit = arguments.patience * max(seconds for seconds, _ in runs["PADPP"])
        for name in ["Envelope", "GPI-LS"]:
            runs[name] = [problem.peer(name, seed, limit) for seed in range(arguments.seeds)]
        for name, results in runs.items():
            print(f"  {name:<9}", *(f"{share:6.1%} in {seconds:5.1f} s" for seconds, share in results), flush=True)


if __name__ == "__main__":
    main()
