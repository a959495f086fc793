"""An optimizer that suits a small network with little time to learn."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM, SQUARES_MOMENTUM = 0.93, 0.99
MATRIX_STEP = 0.3  # the root mean square of a matrix's update, in learning rates
SMALLEST_SIDE = 8


class OrthogonalAdam(torch.optim.Optimizer):
    """Muon (Jordan et al., 2024), which evens out the singular values of a matrix's update; else Adam."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float = 0.02) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    update = self._update(weight.grad, self.state[weight])
                    decay = group["weight_decay"] if weight.ndim > 1 else 0
                    weight.mul_(1 - group["lr"] * decay).sub_(update, alpha=group["lr"])

    @staticmethod
    def _update(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
        mean = state.setdefault("mean", torch.zeros_like(gradient)).lerp_(gradient, 1 - MOMENTUM)
        matrix = gradient.lerp(mean, MOMENTUM).reshape(len(gradient), -1)
        if min(matrix.shape) >= SMALLEST_SIDE:
            return _orthogonal(matrix).reshape(gradient.shape) * (MATRIX_STEP * max(matrix.shape) ** 0.5)
        squares = state.setdefault("squares", gradient**2).lerp_(gradient**2, 1 - SQUARES_MOMENTUM)
        return mean / (squares.sqrt() + 1e-8)


def _orthogonal(matrix: Tensor) -> Tensor:
    """`matrix` with its singular values near 1, by Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * gram @ gram - 4.775 * gram) @ matrix
    return matrix
