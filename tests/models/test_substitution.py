"""The substitution model's compiled scores, against sums over every site and member."""

import numpy as np
import pytest

from zslab.embed.barcodes.bases import MISSING
from zslab.models.hybrid.substitution import Substitution, consensus_of


@pytest.mark.parametrize("width", [20, 64, 150])
def test_a_genus_scores_its_best_member_s_log_odds_and_those_of_their_mean(width):
    random, genus = np.random.default_rng(width), np.repeat(np.arange(4), [1, 2, 5, 20])
    rows, queries = (random.integers(MISSING + 1, size=(n, width), dtype=np.uint8) for n in (28, 6))
    consensus = consensus_of(rows, np.arange(29))
    model = Substitution.of(consensus, genus, np.ones(28, bool))
    nearest = np.tile(np.searchsorted(genus, np.arange(4)), (6, 1))
    scores = model.scores(queries, genus[nearest], nearest) * consensus.shape[1]

    for query, found in zip(queries, scores, strict=True):
        odds = np.full(rows.shape, np.nan)
        for otu, site in np.argwhere((rows < MISSING) & (query < MISSING)):
            base = query[site]
            odds[otu, site] = (
                model.change[site, rows[otu, site], base] / model.background[site, base]
            )
        for own, (best, mixture, _) in enumerate(found):
            members = np.ma.masked_invalid(odds[genus == own])
            assert best == pytest.approx(np.ma.log(members).sum(axis=1).max(), abs=0.03)
            assert mixture == pytest.approx(np.ma.log(members.mean(axis=0)).sum(), abs=0.001)
