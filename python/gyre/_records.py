"""NumPy's record dtypes as Gyre's structs, for the standard modules, which have none of their own."""

from gyre._dtypes import DType, scalar_name
from gyre.errors import ArgumentError


def type_text(dtype: DType, structs: list[str]) -> str:
    """Adds to `structs` the definition of each that it needs."""
    if dtype.shape:
        return f"[{type_text(dtype.base, structs)}; {', '.join(map(str, dtype.shape))}]"
    if dtype.names is None:
        if name := scalar_name(dtype):
            return name
        raise ArgumentError(
            f"Gyre has no type like the field type {dtype}", "view it as integers, or as an array of bytes"
        )
    for name in dtype.names:
        if not (name.isascii() and name.isidentifier()):
            raise ArgumentError(f"a struct cannot have a field named {name!r}", "use letters, digits and `_`")
    fields = ", ".join(f"{name}: {type_text(dtype[name], structs)}" for name in dtype.names)
    structs.append(f"struct Record{len(structs)} {{ {fields} }}")
    return f"Record{len(structs) - 1}"
