"""Sources whose classes a user may describe: by attributes, by sentences, or by their names."""

import re
from dataclasses import replace
from typing import Literal

from zslab.data.dataset import Classes, Source
from zslab.data.formats.class_files import read_class_table
from zslab.runtime.arrays import texts
from zslab.runtime.errors import UserError
from zslab.runtime.settings import ExistingFile

Description = ExistingFile | Literal["names"]


class DescribedSource(Source):
    """A source whose attributes can be replaced. Its `load` passes its classes to `described`.

    Parameters
    ----------
    attributes : path or "names", optional
        A table of each class's attributes or sentences, or an .npz with `classes` and
        `attributes`. "names" describes each class by its name alone.
    text_encoder : str, optional
        The Hugging Face name, or the folder, of the network that turns sentences or names into
        attributes. By default it is sentence-transformers/all-MiniLM-L6-v2.
    """

    attributes: Description | None = None
    text_encoder: str | None = None

    def unused(self, is_open_set: bool) -> dict[str, str]:
        """The settings that have no effect under a protocol, each with the reason."""
        reason = "it needs protocol=conventional or protocol=generalized"
        return {"attributes": reason} if is_open_set and self._is_described else {}

    def described(self, classes: Classes) -> Classes:
        """The classes, with the attributes or the sentences that the settings give."""
        if self.attributes == "names":
            sentences = texts(map(_in_words, classes.names))
            classes = replace(classes, attributes=None, sentences=sentences)
        elif self._is_described:
            assert self.attributes
            classes = self._with_table(classes, read_class_table(self.attributes, classes.names))
        if self.text_encoder and classes.sentences is None:
            raise UserError(
                "dataset.text_encoder has no text to encode. "
                "Add dataset.attributes=names, or a table of sentences."
            )
        return classes

    @property
    def _is_described(self) -> bool:
        return self.attributes is not None

    def _with_table(self, classes: Classes, table: Classes) -> Classes:
        if table.attributes is None and table.sentences is None:
            raise UserError(
                f"{self.attributes} has no attributes. "
                "Add columns of numbers, or a column of sentences headed `description`."
            )
        return replace(classes, attributes=table.attributes, sentences=table.sentences)


def _in_words(name: str) -> str:
    """Such as "Black footed Albatross", for 001.Black_footed_Albatross."""
    return " ".join(re.sub(r"^\d+[._]|[_+]", " ", name).split()) or name
