"""How near the optimum each search gets in 200 runs, replayed on fully measured spaces.

    python benchmarks/search.py FOLDER [--seeds 30] [--peers FILE.json] [--only NAME ...]
    python benchmarks/search.py --synthetic [--seeds 10]

FOLDER holds convolution_A100.json.gz and convolution_A4000.json.gz. Needs no GPU, but `optuna` and
`kernel_tuner`. --peers keeps their results, which take a quarter of an hour, for the next time.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from search_replay import kernel_tuner, ours, tpe
from search_spaces import SYNTHETIC, Landscape, measured

RUNS = 200
GPUS = ("A100", "A4000")
KERNEL_TUNER = (
    *("genetic_algorithm", "bayes_opt", "hybrid_vndx", "adaptive_tabu_greywolf", "diff_evo", "pso"),
    *("simulated_annealing", "dual_annealing", "greedy_ils", "greedy_mls", "mls"),
    *("firefly_algorithm",),
)
WARM = "smart, warm"


def progress(landscape: Landscape, times: list[float]) -> list[float]:
    """After each run, the optimum's time over the best so far."""
    padded = times + times[-1:] * (RUNS - len(times))
    return (landscape.best_ms / np.minimum.accumulate(padded)).round(5).tolist()


def searches(folder: Path, gpu: str) -> tuple[Landscape, dict[str, Callable[[int], list[float]]]]:
    paths = {name: folder / f"convolution_{name}.json.gz" for name in GPUS}
    space = measured(path := paths.pop(gpu))
    other = measured(*paths.values())
    return space, {
        "smart": lambda seed: ours(space, "smart", RUNS, seed),
        WARM: lambda seed: ours(space, "smart", RUNS, seed, other),
        "random": lambda seed: ours(space, "random", RUNS, seed),
        **{
            f"Kernel Tuner {name}": lambda seed, n=name: kernel_tuner(path, space, n, RUNS, seed)
            for name in KERNEL_TUNER
        },
        "Optuna TPE": lambda seed: tpe(space, RUNS, seed),
    }


def replay(folder: Path, seeds: int, peers: Path | None, only: list[str]) -> None:
    kept = json.loads(peers.read_text()) if peers and peers.exists() else {}
    spaces = {gpu: searches(folder, gpu) for gpu in GPUS}
    names = [n for n in spaces[GPUS[0]][1] if not only or any(word in n for word in only)]
    medians = {}
    print(f"| search | {' | '.join(GPUS)} | average | average of means | after 100 runs |")
    for name in names:
        started, curves = time.process_time(), []
        for gpu, (space, search) in spaces.items():
            key = f"{name}, {gpu}, {seeds} seeds"
            curves.append(kept.get(key) or [progress(space, search[name](s)) for s in range(seeds)])
            if peers and name.startswith(("Kernel Tuner", "Optuna")):
                peers.write_text(json.dumps(kept := kept | {key: curves[-1]}))
        median = medians[name] = np.median(curves, axis=1)
        row = (
            *median[:, -1],
            median[:, -1].mean(),
            np.mean(curves, (0, 1))[-1],
            median[:, 99].mean(),
        )
        cost_ms = (time.process_time() - started) * 1000 / (len(GPUS) * seeds * RUNS)
        cost = f" {cost_ms:.1f} ms a run" if name.startswith(("smart", "random")) else ""
        print(f"| {name} | {' | '.join(f'{value:.3f}' for value in row)} |{cost}", flush=True)
    if {"smart", WARM} <= medians.keys():
        for gpu, cold, warm in zip(GPUS, medians["smart"], medians[WARM], strict=True):
            cold_runs, warm_runs = (runs_to_reach(curve, cold[-1]) for curve in (cold, warm))
            print(f"{gpu}: runs to reach {cold[-1]:.3f}: {cold_runs} cold, {warm_runs} warm")


def runs_to_reach(curve: np.ndarray, level: float) -> str:
    return str(np.argmax(curve >= level) + 1) if curve[-1] >= level else f"over {RUNS}"


def synthetic(seeds: int) -> None:
    """Each seed is another space of its family."""
    print(f"| mean of {seeds} spaces | {' | '.join(SYNTHETIC)} |")
    for name in ("smart", "random", "Optuna TPE"):
        means = []
        for family in SYNTHETIC.values():
            spaces = {seed: family(seed) for seed in range(seeds)}
            found = [
                space.best_ms
                / min(tpe(space, RUNS, s) if "TPE" in name else ours(space, name, RUNS, s))
                for s, space in spaces.items()
            ]
            means.append(f"{np.mean(found):.3f}")
        print(f"| {name} | {' | '.join(means)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("folder", nargs="?", type=Path)
    source.add_argument("--synthetic", action="store_true")
    parser.add_argument("--seeds", type=int, default=30)
    parser.add_argument("--peers", type=Path)
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME")
    arguments = parser.parse_args()
    if arguments.synthetic:
        synthetic(arguments.seeds)
    else:
        replay(arguments.folder, arguments.seeds, arguments.peers, arguments.only)


if __name__ == "__main__":
    main()
