"""How results show themselves in a notebook: as their report, in a frame of its own."""

import html
import pkgutil
from collections.abc import Mapping
from typing import Any


class JobResult(dict[str, Any]):
    """What run.json holds. A notebook shows it as the job's report."""

    def __init__(self, record: Mapping[str, Any], page: str = "") -> None:
        super().__init__(record)
        self._page = page

    def _repr_html_(self) -> str | None:
        return _framed(self._page) if self._page else None


def shown(result: object, describer: str) -> str:
    """HTML for a `_repr_html_`. `describer` is "module:function", within `polarspark.report`.

    That function gives the result's findings and sections. It is named and not imported, since
    the reports are built on the results, and nothing but a notebook should load them.
    """
    findings, sections = pkgutil.resolve_name(f"polarspark.report.{describer}")(result)
    render = pkgutil.resolve_name("polarspark.report.page:render")
    return _framed(render(type(result).__name__, findings, sections))


def _framed(page: str) -> str:
    """The sandbox keeps the page and the notebook out of each other's reach."""
    source = html.escape(page.replace("\0", ""), quote=False).replace("'", "&#39;")
    return (
        f"<iframe title='polarspark report' sandbox='allow-scripts allow-downloads' "
        f"style='width:100%;height:720px;border:0' srcdoc='{source}'></iframe>"
    )
