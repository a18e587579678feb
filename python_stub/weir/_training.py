"""Turns a program into a training step. Each function leaves it unchanged if it raises."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from weir import _core
from weir._options import AppendOptimizerOptions, Loss
from weir._program import Program, model_of
from weir._variable import Names, Variable, name_of, names_of

if TYPE_CHECKING:
    from typing_extensions import Unpack


def append_loss(
    program: Program, loss: Loss, prediction: str | Variable, labels: str | Variable
) -> str:
    """Appends the mean "cross_entropy", "bce" or "mse", and returns its variable."""
    return _core.append_loss(
        model_of(program), {"loss": loss}, name_of(prediction), name_of(labels)
    )


def use_batch_statistics(program: Program, momentum: float = 0.1) -> None:
    """Makes each batch norm use its batch's statistics, and move the stored ones towards them."""
    _core.use_batch_statistics(model_of(program), momentum)


def append_backward(
    program: Program,
    loss: str | Variable,
    *,
    with_respect_to: Names | None = None,
    stop_gradient: Names | None = None,
) -> dict[str, str]:
    """Appends the ops that differentiate the sum of `loss`, by default for every parameter.

    Returns the name of each variable's gradient.
    """
    pairs = _core.append_backward(
        model_of(program), name_of(loss), names_of(with_respect_to), names_of(stop_gradient)
    )
    return dict(pairs)


def append_optimizer(
    program: Program, gradients: Mapping[str, str], **options: Unpack[AppendOptimizerOptions]
) -> None:
    """Appends the ops that update each parameter. From then on, every run is a training step.

    The options are optimizer, learning_rate, momentum, beta1, beta2, epsilon, weight_decay, decay,
    warmup_steps, total_steps, clip_norm and apply_when.
    """
    _core.append_optimizer(model_of(program), list(dict(gradients).items()), options)


def insert_phase_markers(program: Program) -> None:
    """Puts `marker` ops around the forward and the backward ops, going by their roles."""
    _core.insert_phase_markers(model_of(program))
