"""The types that a user's column can have, and how other values are brought to them."""

from datetime import date, datetime

import pyarrow as pa

from regionseek.errors import InvalidOption

TEXT, INTEGER, NUMBER, BOOLEAN = pa.string(), pa.int64(), pa.float64(), pa.bool_()
DATE, TIME = pa.date32(), pa.timestamp("us")
TYPE_NAMES = {TEXT: "text", INTEGER: "integer", NUMBER: "number", BOOLEAN: "boolean", DATE: "date", TIME: "datetime"}
PYTHON_TYPES = {TEXT: str, INTEGER: int, NUMBER: float, BOOLEAN: bool, DATE: date, TIME: datetime}
WIDER = {INTEGER: NUMBER, DATE: TIME}
LONGEST_NAME = 200


def stored_type(given: pa.DataType) -> pa.DataType | None:
    """None for what no column can hold, such as lists and bytes."""
    types = pa.types
    if types.is_dictionary(given):
        return stored_type(given.value_type)
    tests = {
        TEXT: (types.is_string, types.is_large_string, types.is_string_view),
        INTEGER: (types.is_integer,),
        NUMBER: (types.is_floating, types.is_decimal),
        BOOLEAN: (types.is_boolean,),
        DATE: (types.is_date,),
        TIME: (types.is_timestamp,),
        pa.null(): (types.is_null,),
    }
    return next((stored for stored, accepts in tests.items() if any(test(given) for test in accepts)), None)


def common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType | None:
    """The type that holds the values of both, if there is one."""
    for narrow, wide in ((first, second), (second, first)):
        if narrow in (wide, pa.null()) or WIDER.get(narrow) == wide:
            return wide
    return None


def check_name(name: object) -> None:
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_NAME or not name.isprintable():
        raise InvalidOption(f"a column's name is one line of 1 to {LONGEST_NAME} characters, not {name!r:.60}")


def as_stored_values(name: str, values: pa.ChunkedArray) -> pa.ChunkedArray:
    """NaN, which is how pandas writes a missing number, becomes null. A time with a zone becomes UTC."""
    import pyarrow.compute as pc

    check_name(name)
    wanted = stored_type(values.type)
    if wanted is None:
        raise InvalidOption(f"the column {name} holds {values.type}; use text, numbers, booleans or dates")
    if values.null_count == len(values):
        return pa.chunked_array([pa.nulls(len(values))])
    values = cast(name, values, wanted, exactly=wanted == INTEGER)
    if wanted == NUMBER:
        if pc.any(pc.is_inf(values)).as_py():
            raise InvalidOption(f"the column {name} holds an infinite number; leave that value out")
        values = pc.if_else(pc.is_nan(values), None, values)
    return values


def cast(name: str, values: pa.ChunkedArray, wanted: pa.DataType, exactly: bool = True) -> pa.ChunkedArray:
    try:
        return values.cast(wanted, safe=exactly)
    except pa.ArrowInvalid as error:
        raise InvalidOption(f"the column {name} cannot be kept as {TYPE_NAMES[wanted]}: {error}") from error
