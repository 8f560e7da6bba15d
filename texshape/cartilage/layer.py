"""Finds the bright layer that lies on a bone: where it begins, where it ends, where it is."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from texshape.cartilage.profiles import BIN_MM, HEIGHTS, between, value_at
from texshape.cartilage.surface import Surface
from texshape.imaging.grid import Array

P = dict(
    gap=2.7,
    deep=1.2,
    sm=1.5,
    pen=0.04,
    w0=0.1,
    wide=4.0,
    lv=0.65,
    lvs=0.15,
    hi=1.5,
    csm=1.6,
    fl=3.0,
    gs=0.5,
    ew=1.0,
    bs=1.0,
    thr=0.4,
    half=0.5,
    share=2.0,
    sl=0.5,
    tw=1.0,
)


@dataclass(frozen=True, eq=False)
class Onset:
    """At each point, the height where the layer begins, its grey level and how it stands out."""

    height: Array
    level: Array
    contrast: Array


@dataclass(frozen=True, eq=False)
class Layer:
    """At each point, whether there is cartilage, its two heights, and the grey in and past it."""

    covered: Array
    inner: Array
    outer: Array
    level: Array
    beyond: Array


def find_onset(profiles: Array, ceiling: Array | float = np.inf) -> Onset:
    """Find where each profile first reaches half of its early peak, or of `ceiling`."""
    peak = np.minimum(profiles[:, HEIGHTS < P["gap"]].max(axis=1), ceiling)
    height = (profiles >= peak[:, None] / 2).argmax(axis=1) * BIN_MM
    level = np.where(between(height, height + P["deep"]), profiles, 0).max(axis=1)
    lowest = np.where(between(height + P["deep"], np.inf), profiles, np.inf).min(axis=1)
    return Onset(height, level, np.maximum(level - np.maximum(lowest, 0), 0))


def find_layer(profiles: Array, fluid: float, margin: Array, surface: Surface) -> Layer:
    """Find the layer in profiles on which the cortex is 0 and typical cartilage is 1."""
    onset = find_onset(profiles, 1.0)
    likely = np.clip(margin + 1, 0.01, 1) * np.clip(onset.level, 0, 1) ** 2
    thickness, edge = _outer_edge(profiles, onset, fluid, likely, surface)
    inner = surface.weighted_mean(onset.height, likely, P["bs"])
    outer = inner + thickness
    usual = np.average(onset.height, weights=likely * (margin >= 0) + 1e-9)
    brightness = np.minimum(onset.level - P["lv"], fluid - onset.level) / P["lvs"]
    evidence = (
        np.clip(brightness, -3, P["hi"]) - np.maximum(onset.height - usual - 0.3, 0) / P["gs"]
    )
    evidence -= P["ew"] * np.clip(1 - surface.smooth(edge, 3.0) / 0.1, 0, 1)
    covered = surface.smooth(evidence + np.clip(margin, -4, P["hi"]), P["csm"]) > 0
    level = np.where(between(inner, np.maximum(outer, inner + BIN_MM)), profiles, 0).max(axis=1)
    return Layer(covered, inner, outer, np.minimum(level, fluid), value_at(profiles, outer + 1.2))


def _outer_edge(
    profiles: Array, onset: Onset, fluid: float, likely: Array, surface: Surface
) -> tuple[Array, Array]:
    folded = np.maximum(np.minimum(profiles, fluid - 2 * (profiles - fluid)), 0)
    depth = HEIGHTS - onset.height[:, None]
    rising = np.maximum.accumulate(folded, axis=1)
    fall = np.zeros_like(profiles)
    fall[:, 1:-2] = folded[:, :-3] - folded[:, 3:]
    lost = np.maximum.accumulate(rising - folded, axis=1)
    score = np.maximum(fall, 0) * (depth > 0.3)
    score[:, 2:] -= P["tw"] * 0.5 * lost[:, :-2]
    score -= P["pen"] * np.maximum(depth - 2.5, 0) ** 2 + (depth < 0.3) * 0.3
    score = (
        surface.smooth(score * likely[:, None], P["sm"])
        / surface.smooth(likely + 1e-6, P["sm"])[:, None]
    )
    best = score.argmax(axis=1)
    edge = np.clip(score.max(axis=1), 0, 0.5)
    thickness = HEIGHTS[best] + BIN_MM / 2 - surface.weighted_mean(onset.height, likely, P["bs"])
    weight = edge**2 * likely
    usual = np.average(thickness, weights=weight + 1e-9)
    wide = surface.weighted_mean(thickness, weight, P["wide"], usual)
    return surface.weighted_mean(
        (edge**2 * thickness + P["w0"] ** 2 * wide) / (edge**2 + P["w0"] ** 2), likely, 1.0, wide
    ), edge
