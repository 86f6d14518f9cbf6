"""The one argument of a rule that is not a literal."""

from ._data import Record


class Related(Record):
    """What `related` gives."""

    __slots__ = ("resource", "field", "on")
    resource: str
    field: str
    on: str


def related(resource: str, field: str, *, on: str) -> Related:
    """The ``field`` of the record in ``resource`` whose ``on`` equals the judged record's. For `sum` and `matches`."""
    return Related({}, resource=resource, field=field, on=on)


def as_argument(value: object) -> object:
    return {"$related": [value.resource, value.field, value.on]} if isinstance(value, Related) else value
