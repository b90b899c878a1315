"""Losses over only those answers whose label is known."""

from torch import Tensor
from torch.nn import functional


def masked_mean(errors: Tensor, known: Tensor) -> Tensor:
    """The mean of the errors whose label is known."""
    return (errors * known).sum() / known.sum().clamp(min=1)


def binary_loss(logits: Tensor, truth: Tensor) -> Tensor:
    """The cross entropy of each answer, to be masked."""
    return functional.binary_cross_entropy_with_logits(logits, truth, reduction="none")
