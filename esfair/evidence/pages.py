"""HTML pages: every one extends templates/base.html, and is a single self-contained file."""

from functools import cache

import jinja2

from esfair.evidence import charts

UNDEFINED = "\N{EN DASH}"


def render_page(template_name: str, **values: object) -> str:
    """Fill a template from esfair/evidence/templates.

    Values are escaped, and naming one that was not passed is an error. Templates may call the
    `charts` module and use the filters `number(digits=2)`, `percent(digits=1)` and `whole`, which
    show None as a dash. base.html lists its blocks, and style.css its classes.
    """
    return _environment().get_template(template_name).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("esfair.evidence"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["charts"] = charts
    environment.filters.update(number=_number, percent=_percent, whole=_whole)
    return environment


def _number(value: float | None, digits: int = 2) -> str:
    return UNDEFINED if value is None else f"{value:,.{digits}f}"


def _percent(value: float | None, digits: int = 1) -> str:
    return UNDEFINED if value is None else f"{value:.{digits}%}"


def _whole(value: float | None) -> str:
    return _number(value, 0)
