"""Trains one network in PyTorch, in a process of its own. The options are those of `weir train`."""

import argparse
import functools
import inspect
import json
import time
from pathlib import Path

import numpy as np
import torch

from tools.bench import training_networks
from tools.bench.peer_worker import peak_memory_bytes

OPTIMIZERS = {
    "momentum": functools.partial(torch.optim.SGD, momentum=0.9),
    "adam": torch.optim.Adam,
    "adamw": torch.optim.AdamW,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("command", choices=["train"])
    add("model", type=Path, help="its folder's name says which network to build")
    add("--input", action="append", required=True, metavar="NAME=FILE")
    add("--loss", choices=["cross_entropy"], required=True)
    add("--optimizer", choices=OPTIMIZERS, required=True)
    add("--batch-norm", choices=["batch"], required=True)
    add("--no-shuffle", action="store_true", required=True)
    add("--lr", type=float, required=True)
    for option in ("--batch-size", "--steps", "--threads"):
        add(option, type=int, required=True)
    for option in ("--labels", "--log"):
        add(option, type=Path, required=True)
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    torch.set_num_threads(args.threads)
    name = args.model.parent.name
    make_optimizer = functools.partial(OPTIMIZERS[args.optimizer], lr=args.lr)
    # PyTorch is not charged for any import, and a network without storage causes the lazy ones.
    with torch.device("meta"):
        make_optimizer(training_networks.build(name).parameters())
    imported_bytes = peak_memory_bytes()

    network = training_networks.build(name).train()
    optimizer = make_optimizer(network.parameters())
    files = dict(text.split("=", 1) for text in args.input)
    order = list(inspect.signature(network.forward).parameters) if len(files) > 1 else list(files)
    inputs = [torch.from_numpy(np.load(files[key])) for key in order]
    labels = torch.from_numpy(np.load(args.labels))

    lines: list[dict[str, float]] = []
    for step in range(args.steps):
        start = time.perf_counter()
        first = step * args.batch_size % len(labels)
        batch = slice(first, first + args.batch_size)
        optimizer.zero_grad()
        logits = network(*(tensor[batch] for tensor in inputs))
        loss = torch.nn.functional.cross_entropy(logits, labels[batch])
        loss.backward()
        optimizer.step()
        elapsed = (time.perf_counter() - start) * 1000
        lines.append({"step": step + 1, "loss": loss.item(), "ms": elapsed})
    lines.append({"peak_memory_bytes": peak_memory_bytes() - imported_bytes})
    args.log.write_text("".join(json.dumps(line) + "\n" for line in lines))


if __name__ == "__main__":
    main()
