"""Stop codons, for a library whose marker turns out to code for a protein."""

from dataclasses import dataclass

import numpy as np

from zslab.embed.barcodes.bases import MISSING, kmers
from zslab.runtime.arrays import Indices, Mask

# TAA and TAG stop translation in nearly every genetic code; TGA does not in mitochondria.
_STOPS = (0b110000, 0b110010)
_ON_OTHER_STRAND = (0b111100, 0b011100)
_LEAST_CODONS = 40
_SAMPLE = 2000
_OWN_STOP = 0.3  # the share of references with a stop at a codon, from which it ends the gene


@dataclass(frozen=True)
class OpenFrame:
    """The codons of a window that code for the protein. The gene's own stop lies outside them."""

    frame: int  # 0 to 2 on the window's strand, and 3 to 5 on the other
    first: int
    last: int  # exclusive

    def has_stop(self, sites: Indices) -> Mask:
        return np.asarray(_stops(sites, self.frame)[0][:, self.first : self.last].any(axis=1))


def open_frame(sites: Indices) -> OpenFrame | None:
    """A frame that nearly all references keep open. Where they vary, it must show in codons too."""
    sample = sites[:: -(-len(sites) // _SAMPLE)]
    if sites.shape[1] < 3 * _LEAST_CODONS:
        return None
    differing = (sample[1:] != sample[:-1]) & (np.maximum(sample[1:], sample[:-1]) < MISSING)
    by_position = np.array([differing[:, position::3].sum() for position in range(3)])
    if differing.any(axis=0).sum() >= 60 and by_position.max() < 0.42 * by_position.sum():
        return None
    frames = [
        found
        for found in (_longest_open(sample, frame) for frame in range(6))
        if found.last - found.first >= max(_LEAST_CODONS, 0.7 * sites.shape[1] / 3)
        if found.has_stop(sample).mean() <= 0.1
    ]

    def merit(found: OpenFrame) -> tuple[int, int]:
        """Third positions change most, which settles it if a second frame is open by chance."""
        third = (found.frame + 2) % 3 if found.frame < 3 else found.frame % 3
        return by_position[third], found.last - found.first

    return max(frames, key=merit, default=None)


def _longest_open(sample: Indices, frame: int) -> OpenFrame:
    stops, known = _stops(sample, frame)
    is_common = stops.sum(axis=0) > _OWN_STOP * np.maximum(known.sum(axis=0), 1)
    edges = np.r_[-1, np.flatnonzero(is_common), len(is_common)]
    longest = np.diff(edges).argmax()
    return OpenFrame(frame, int(edges[longest] + 1), int(edges[longest + 1]))


def _stops(sites: Indices, frame: int) -> tuple[Mask, Mask]:
    """(reads, codons): whether each is a stop, and whether it is known."""
    codons, known = kmers(sites[:, frame % 3 :], 3, stride=3)
    first, second = _STOPS if frame < 3 else _ON_OTHER_STRAND
    return ((codons == first) | (codons == second)) & known, known
