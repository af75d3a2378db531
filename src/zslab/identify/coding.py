"""Stop codons, for a library whose marker turns out to code for a protein."""

import numpy as np

from zslab.embed.barcodes.bases import MISSING, kmers
from zslab.runtime.arrays import Array, Indices, Mask

# TAA and TAG stop translation in nearly every genetic code; TGA does not in mitochondria.
_STOPS = (0b110000, 0b110010)
_ON_OTHER_STRAND = (0b111100, 0b011100)
_LEAST_CODONS = 40
_SAMPLE = 2000


def has_stop(sites: Indices, frame: int) -> Mask:
    """Frames 0 to 2 are of the window's strand, and 3 to 5 of the other."""
    codons, known = kmers(sites[:, frame % 3 :], 3, stride=3)
    return np.asarray(
        (np.isin(codons, _STOPS if frame < 3 else _ON_OTHER_STRAND) & known).any(axis=1)
    )


def reading_frame(sites: Array) -> int | None:
    """A frame that nearly all references keep open. Where they vary, it must show in codons too."""
    sample = sites[:: -(-len(sites) // _SAMPLE)]
    if sites.shape[1] < 3 * _LEAST_CODONS:
        return None
    differing = (sample[1:] != sample[:-1]) & (np.maximum(sample[1:], sample[:-1]) < MISSING)
    by_position = np.array([differing[:, position::3].sum() for position in range(3)])
    if differing.any(axis=0).sum() >= 60 and by_position.max() < 0.45 * by_position.sum():
        return None
    stopped = [has_stop(sample, frame).mean() for frame in range(6)]
    open_frames = [frame for frame in range(6) if stopped[frame] <= 0.1]
    # Third positions change most, which settles it if a second frame is open by chance.
    third = [by_position[(frame + 2) % 3 if frame < 3 else frame % 3] for frame in open_frames]
    return open_frames[int(np.argmax(third))] if open_frames else None
