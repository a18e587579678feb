"""The classifiers that are trained, with seeded weights, and seeded examples for them."""

import logging
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torchvision
import transformers
from torch import Tensor, nn

Inputs = dict[str, Tensor]

# So few that ten steps meet each one again. The loss then falls, and shows a wrong update.
BATCHES = 2
MINILM_VOCABULARY = 30522
MINILM_CLASSES = 4


def fashion() -> nn.Module:
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(32 * 7 * 7, 128), nn.ReLU(), nn.Linear(128, 10)),
    )


class MiniLm(nn.Module):
    """The architecture of all-MiniLM-L6-v2 with a classification head, and no dropout."""

    def __init__(self) -> None:
        super().__init__()
        config = transformers.BertConfig(
            vocab_size=MINILM_VOCABULARY,
            hidden_size=384,
            num_hidden_layers=6,
            num_attention_heads=12,
            intermediate_size=1536,
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
            num_labels=MINILM_CLASSES,
        )
        self.model = transformers.BertForSequenceClassification(config)
        # The exporter would remove a bias of zeros, which then only PyTorch would train.
        for parameter in self.parameters():
            if parameter.dim() == 1:
                parameter.data += 0.02 * torch.randn_like(parameter)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor) -> Tensor:
        return self.model(
            input_ids=input_ids, attention_mask=attention_mask, token_type_ids=token_type_ids
        ).logits


def sentences(count: int) -> Inputs:
    mask = (torch.arange(128) < torch.randint(96, 129, (count, 1))).long()
    return {
        "input_ids": torch.randint(1, MINILM_VOCABULARY, mask.shape) * mask,
        "attention_mask": mask,
        "token_type_ids": torch.zeros_like(mask),
    }


@dataclass(frozen=True)
class Recipe:
    network: Callable[[], nn.Module]
    examples: Callable[[int], Inputs]
    classes: int
    # Only the TorchScript exporter can be told to keep batch norms.
    dynamo: bool = True


RECIPES = {
    "train-fashion": Recipe(fashion, lambda count: {"x": torch.rand(count, 1, 28, 28)}, 10),
    "train-resnet18": Recipe(
        torchvision.models.resnet18,
        lambda count: {"x": torch.randn(count, 3, 224, 224)},
        1000,
        dynamo=False,
    ),
    "train-minilm": Recipe(MiniLm, sentences, MINILM_CLASSES),
}


def build(name: str) -> nn.Module:
    """Returns the network with the same weights every time."""
    torch.manual_seed(0)
    return RECIPES[name].network()


def write(name: str, batch_size: int, folder: Path) -> None:
    recipe = RECIPES[name]
    network = build(name).eval()
    examples = recipe.examples(BATCHES * batch_size)
    (folder / "inputs").mkdir()
    for key, tensor in examples.items():
        np.save(folder / "inputs" / f"{key}.npy", tensor.numpy())
    np.save(folder / "labels.npy", torch.randint(recipe.classes, (BATCHES * batch_size,)).numpy())

    axes = {key: {0: "batch"} for key in examples}
    options: dict[str, object] = {"dynamic_shapes": tuple(axes.values())}
    if not recipe.dynamo:
        options = {"dynamic_axes": axes, "do_constant_folding": False}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            tuple(tensor[:batch_size] for tensor in examples.values()),
            str(folder / "model.onnx"),
            input_names=list(examples),
            dynamo=recipe.dynamo,
            verbose=False,
            **options,
        )
