"""Reports: one HTML file each, which opens offline and makes no request."""

from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from molnf.files import atomic_path

_TEMPLATES = Environment(loader=PackageLoader("molnf.report"), autoescape=True, undefined=StrictUndefined)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
_TEMPLATES.filters["thousands"] = "{:,}".format


def write_page(path: str | Path, template: str, source: str, **facts: Any) -> None:
    # Only the file's name: a page gets passed around, and the folders are nobody else's business.
    page = _TEMPLATES.get_template(template).render(source=Path(source).name, **facts)
    with atomic_path(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace")  # a file's name need not be valid text


def base64(data: bytes | bytearray) -> str:
    return b64encode(data).decode()
