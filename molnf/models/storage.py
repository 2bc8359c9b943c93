"""The saved format: one safetensors file, whose metadata holds a JSON description. No torch, and no pickle."""

import hashlib
import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from molnf.chem.graph import ATOM_FIELDS
from molnf.errors import InputError
from molnf.files import atomic_path
from molnf.models.card import Card, Endpoint

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "weights" / "solubility.molnf"
_LARGEST_HEADER = 10_000_000


@dataclass(frozen=True)
class ModelFile:
    """A model as checked bytes, which is also how it travels to workers."""

    content: bytes

    @classmethod
    def pack(cls, card: Card, architecture: dict[str, Any], tensors: dict[str, np.ndarray]) -> "ModelFile":
        description = json.dumps({"card": asdict(card), "featurisation": ATOM_FIELDS, "architecture": architecture})
        metadata = {
            "molnf_format": str(FORMAT_VERSION),
            "description": description,
            "sha256": _checksum(description, tensors),
        }
        return cls(safetensors.numpy.save(tensors, metadata))

    @classmethod
    def read(cls, path: str | Path | None = None) -> "ModelFile":
        """The model at `path`, or the shipped one."""
        path = SHIPPED if path is None else Path(path)
        if not path.is_file():
            raise InputError(f"There is no model file {path}. Make one with `molnf train`, or leave out --model.")
        try:
            with path.open("rb") as stream:
                if int.from_bytes(stream.read(8), "little") > _LARGEST_HEADER:
                    raise ValueError("not safetensors")
            file = cls(path.read_bytes())
            version = int(file._metadata["molnf_format"])
            whole = version > FORMAT_VERSION or file.checksum == _checksum(
                file._metadata["description"], file.tensors()
            )
        except (ValueError, KeyError, TypeError, SafetensorError):
            whole = False
        if not whole:
            raise InputError(f"{path} is damaged, or is not a molnf model. Copy it again, or train it anew.")
        if version > FORMAT_VERSION:
            raise InputError(
                f"{path} is in format {version}, and this molnf reads up to format {FORMAT_VERSION}. Upgrade molnf."
            )
        return file

    def write(self, path: str | Path) -> None:
        with atomic_path(path) as draft:
            draft.write_bytes(self.content)

    @property
    def checksum(self) -> str:
        return self._metadata["sha256"]

    @property
    def version(self) -> int:
        return int(self._metadata["molnf_format"])

    @cached_property
    def description(self) -> dict[str, Any]:
        return json.loads(self._metadata["description"])

    @cached_property
    def card(self) -> Card:
        fields = self.description["card"]
        endpoints = {name: Endpoint(**endpoint) for name, endpoint in fields["endpoints"].items()}
        return Card(**fields | {"endpoints": endpoints})

    def tensors(self) -> dict[str, np.ndarray]:
        return safetensors.numpy.load(self.content)

    @cached_property
    def _metadata(self) -> dict[str, str]:
        # The library gives metadata only for a path, and workers have only the bytes.
        return json.loads(self.content[8 : 8 + int.from_bytes(self.content[:8], "little")])["__metadata__"]


def _checksum(description: str, tensors: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(description.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name}{tensor.dtype}{tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
