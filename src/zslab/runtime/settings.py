"""The base of everything that a config names by `_target_`."""

from collections.abc import Mapping
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from zslab.runtime.errors import UserError


class Settings(BaseModel):
    """Immutable, hashable settings, whose fields declare their own ranges."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        defer_build=True,
        ignored_types=(NoneType,),  # `name = None`, with no annotation, is a plain class attribute.
    )

    def depends_on(self) -> list[Path]:
        """Files that results depend on, beyond those that fields name. The cache hashes them."""
        return []

    @classmethod
    def checked(cls, values: Mapping[str, Any], place: str = "") -> Self:
        """Build from users' values; a mistake names the key under `place`, and what is allowed."""
        try:
            return cls(**values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(str(part) for part in (place, *first["loc"][:1]) if part)
            if first["type"] == "extra_forbidden":
                allowed = ", ".join(cls.model_fields) or "none"
                hint = " Files need dataset=barcodes, features or images." * (key == "dataset.path")
                raise UserError(f"{key} is not a setting. Allowed: {allowed}.{hint}") from None
            if first["type"] == "missing":
                raise UserError(f"{key} is needed: add {key}=VALUE.") from None
            reason = first["msg"].removeprefix("Value error, ").replace("Input should", "must")
            subject = f"{key}={first['input']}" if first["loc"] else key
            raise UserError(f"{subject}: {reason.rstrip('.')}.") from None


def _existing(path: Path) -> Path:
    path = path.expanduser()
    if not path.exists():
        raise ValueError(f"there is no such file or folder, seen from {Path.cwd()}")
    return path


def _file(path: Path) -> Path:
    if path.is_dir():
        raise ValueError("must be a file, not a folder")
    return path


ExistingPath = Annotated[Path, BeforeValidator(str), AfterValidator(_existing)]
ExistingFile = Annotated[ExistingPath, AfterValidator(_file)]
