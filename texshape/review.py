"""What a result says about how far it can be trusted."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Review:
    """Plain sentences for the user: `reasons` to distrust a result, and mere `warnings`."""

    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def needs_review(self) -> bool:
        """Whether a person must look at the result before it is used."""
        return bool(self.reasons)

    def __add__(self, other: Review) -> Review:
        """Join the findings of two steps."""
        return Review(self.reasons + other.reasons, self.warnings + other.warnings)
