"""Maps in two dimensions."""

import numpy as np

from zslab.runtime.arrays import Floats


def tsne(vectors: Floats) -> Floats:
    from sklearn.manifold import TSNE

    perplexity = min(30, max(1, len(vectors) // 4))
    return np.asarray(
        TSNE(perplexity=perplexity, max_iter=500, random_state=0).fit_transform(vectors)
    )
