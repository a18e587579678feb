"""Checks Weir against ONNX Runtime and PyTorch, then times Weir and its peers in turns."""

import argparse
import os
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from tools.bench import accuracy, cases, growth, timing, training
from tools.bench.engine import Engine, EngineError, peer_engine, weir_engines
from tools.bench.peer_worker import NETWORK_FILE, PEERS

CORES = len(os.sched_getaffinity(0))
WORKLOAD_NAMES = [*cases.WORKLOADS, *training.WORKLOADS]


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(WORKLOAD_NAMES)} (default: all)")
    add("--threads", type=positive, action="append", help="repeatable (default: 1 and all)")
    add("--rounds", type=positive, default=5, help="processes per engine (default: 5)")
    add("--runs", type=positive, help="timed runs per process (default: by workload)")
    add("--peer", choices=PEERS, action="append", help="for inference; repeatable (default: all)")
    add("--all-flags", action="store_true", help="also time FLAGS_use_mkldnn=1 and 0")
    add(
        "--coverage",
        action="store_true",
        help="time nothing, and check PyTorch's exports instead; NAME is part of a case's name",
    )
    add(
        "--growth",
        action="store_true",
        help="time loading at 10,000 and 100,000 ops instead; NAME is a family of graphs",
    )
    add("--weir", type=Path, required=True, help=argparse.SUPPRESS)
    args = parser.parse_intermixed_args()

    known = [case.name for case in cases.COVERAGE] if args.coverage else WORKLOAD_NAMES
    if args.growth:
        known = [family.__name__ for family in growth.FAMILIES]
    for name in args.names:
        if not any(name in other if args.coverage else name == other for other in known):
            parser.error(f"{name!r} is none of {', '.join(known)}")
    args.threads = args.threads or ([CORES] if args.coverage else sorted({1, CORES}))
    args.peer = args.peer or list(PEERS)
    return args


def print_setting(args: argparse.Namespace) -> None:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    print(f"{model[1] if model else 'Unknown CPU'}, {CORES} logical cores")
    devices = subprocess.run([args.weir, "devices"], capture_output=True, text=True, check=False)
    print(devices.stdout.rstrip())
    packages = dict.fromkeys([accuracy.REFERENCE, *args.peer, "torch", "transformers"])
    print(", ".join(f"{package} {metadata.version(package)}" for package in packages))
    print(f"models: {cases.cache_folder()}\n", flush=True)


def check_coverage(args: argparse.Namespace) -> list[bool]:
    results = []
    for case in cases.COVERAGE:
        if args.names and not any(name in case.name for name in args.names):
            continue
        for threads in args.threads:
            jobs = cases.jobs_of(case, threads, True) + cases.jobs_of(case, threads, False)
            label = f"{case.name}, --threads {threads}"
            results.append(accuracy.check(label, jobs, weir_engines(args.weir)))
    return results


def able_peers(job: cases.Job, names: list[str]) -> list[Engine]:
    """Returns the peers that run the job and agree with the reference."""

    def is_able(name: str) -> bool:
        if name == accuracy.REFERENCE:
            return True
        # Only the reference can be told to run the ops one by one.
        if not job.optimize or (name == "torch" and not job.model.with_name(NETWORK_FILE).exists()):
            return False
        return accuracy.check(f"  peer {name}", [job], [peer_engine(name)], optimize_peer=False)

    return [peer_engine(name) for name in names if is_able(name)]


def run_workload(
    workload: cases.Workload,
    threads: int,
    args: argparse.Namespace,
    summary: dict[str, tuple[float, str]],
) -> bool:
    """Times a workload if Weir's answers are right, and says whether they were."""
    (job,) = cases.jobs_of(workload.case, threads, workload.optimize)
    weirs = weir_engines(args.weir)
    label = f"{workload.case.name}, --threads {threads}"
    # The reference is more exact without its optimiser.
    if not accuracy.check(label, [job], weirs, optimize_peer=False):
        return False

    timed = weirs if args.all_flags else weirs[:1]
    if workload.op_count:
        steps = len(weirs[0].report("explain", job)["steps"])
        if steps != workload.op_count:
            print(f"  FAILED: the plan has {steps} steps instead of {workload.op_count}")
            return False

    peers = able_peers(job, args.peer)
    reports = timing.measure(job, timed + peers, args.rounds, args.runs or workload.runs)
    timing.print_table(reports, workload.op_count)
    for weir in timed:
        for peer in peers:
            timing.print_ratio(reports, weir.name, peer.name)
    if peers and not workload.op_count:
        names = [peer.name for peer in peers]
        summary[workload.case.name] = timing.ratio_to_fastest(reports, weirs[0].name, names)
    print()
    return True


def run_training(workload: training.Workload, threads: int, args: argparse.Namespace) -> bool:
    """Times a training step if Weir's losses are right, and says whether they were."""
    weirs = weir_engines(args.weir)
    if not training.check(workload, threads, weirs):
        return False
    timed = weirs if args.all_flags else weirs[:1]
    training.compare(workload, threads, timed, args.rounds, args.runs or workload.runs)
    return True


def run_workloads(args: argparse.Namespace) -> list[bool]:
    names = args.names or WORKLOAD_NAMES
    inference = [cases.WORKLOADS[name] for name in names if name in cases.WORKLOADS]
    trained = [training.WORKLOADS[name] for name in names if name in training.WORKLOADS]
    # Everything is exported first, so that no export runs between two timings.
    for workload in inference:
        cases.prepare(workload.case)
    for network in trained:
        training.prepare(network)
    results = []
    for threads in args.threads:
        summary: dict[str, tuple[float, str]] = {}
        results += [run_workload(each, threads, args, summary) for each in inference]
        if len(summary) > 1:
            timing.print_summary(summary, threads)
    results += [run_training(each, threads, args) for each in trained for threads in args.threads]
    return results


def main() -> int:
    args = parse_arguments()
    print_setting(args)
    if args.growth:
        growth.print_growth(weir_engines(args.weir)[0], args.names, args.rounds)
        return 0
    results = check_coverage(args) if args.coverage else run_workloads(args)
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (EngineError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
