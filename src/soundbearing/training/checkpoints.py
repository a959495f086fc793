"""The state of a run, saved so that it can go on after a kill."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from soundbearing.errors import InputError
from soundbearing.outputs import replacing

FORMAT_VERSION = 1


@dataclass
class Run:
    """How far training has come."""

    step: int = 0
    seconds: float = 0.0
    validations: list[dict[str, float]] = field(default_factory=list)  # each with its "step"
    best_weights: dict[str, torch.Tensor] | None = None

    @property
    def validations_since_best(self) -> int:
        losses = [figures["loss"] for figures in reversed(self.validations)]
        return losses.index(min(losses)) if losses else 0

    @property
    def figures(self) -> dict[str, float]:
        """The validation of the weights that the run ends with."""
        return self.validations[-1 - (self.validations_since_best if self.best_weights else 0)]


@dataclass(frozen=True)
class Checkpoint:
    """A file that holds a run. `identity` names the job, and no other job may go on from it."""

    path: Path
    identity: str = ""
    every_s: float = 30.0

    def save(self, run: Run, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> None:
        contents = {
            "format_version": FORMAT_VERSION,
            "identity": self.identity,
            "run": vars(run),
            "network": network.state_dict(),
            "optimizer": optimizer.state_dict(),
        }
        with replacing(self.path) as scratch:
            torch.save(contents, scratch)

    def restore(self, network: torch.nn.Module, optimizer: torch.optim.Optimizer) -> Run:
        """The saved run, loaded into the network and optimizer; a new one if nothing was saved."""
        if not self.path.exists():
            return Run()
        fix = "Delete it to start again, or choose another output."
        try:
            contents: dict[str, Any] = torch.load(self.path, map_location="cpu", weights_only=True)
            if (contents["format_version"], contents["identity"]) == (FORMAT_VERSION, self.identity):
                network.load_state_dict(contents["network"])
                optimizer.load_state_dict(contents["optimizer"])
                return Run(**contents["run"])
        except Exception as error:  # torch raises many kinds for a broken file
            raise InputError(f"The checkpoint {self.path} is damaged. {fix}") from error
        raise InputError(f"The checkpoint {self.path} is from a run with other settings. {fix}")
