"""Hubs: candidates that are near far more than their share of queries (Wan et al., section 4)."""

import numpy as np

from zslab.runtime.arrays import Indices


def skewness(counts: Indices) -> float:
    """Hubness, if `counts` are how often each candidate is nearest (Radovanović et al. 2010)."""
    spread = counts.std()
    return float((((counts - counts.mean()) / spread) ** 3).mean()) if spread else 0.0


def proposition_1(n: int, d: float, alpha: float, samples: int = 100_000) -> tuple[float, float]:
    """Δ by sampling, and by Eq 6.

    y₁'s squared norm exceeds y₂'s by α standard deviations of ‖y‖², where y ~ N(0, d²·I) in n
    dimensions. Δ is how much further, in squared distance, a zero-mean query lies from y₁.
    """
    random = np.random.default_rng(0)
    y = d * random.standard_normal((samples, n), np.float32)
    norms = (y**2).sum(axis=1)
    further = y[0] * np.sqrt((norms[1] + alpha * norms.std()) / norms[0])
    x = random.uniform(-1, 1, (samples, n))
    sampled = (((x - further) ** 2).sum(axis=1) - ((x - y[1]) ** 2).sum(axis=1)).mean()
    return float(sampled), float(np.sqrt(2 * n) * alpha * d**2)
