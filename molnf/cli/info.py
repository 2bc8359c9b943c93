"""`molnf info`."""

import json
from dataclasses import asdict

from molnf.cli import options as o


def info(model: o.ModelPath = None, endpoint: o.Endpoint = None, as_json: o.Json = False) -> None:
    """Show the model card: target, unit, data, scores and limits."""
    from molnf.models.describe import describe
    from molnf.models.storage import ModelFile

    file = ModelFile.read(model)
    file.card.endpoint(endpoint)
    if as_json:
        print(json.dumps({"format_version": file.version, "checksum": file.checksum, **asdict(file.card)}, indent=2))
    else:
        print(describe(file, endpoint))
