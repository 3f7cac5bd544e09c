"""Parses JSON text, and names the line of a fault."""

import json

from config.errors import InputError, NotReadyError


def parse(text: bytes, name: str, first_line: int = 1) -> object:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as fault:
        line, rest = first_line + fault.lineno - 1, fault.doc[fault.pos :]
        if rest.startswith(("//", "/*", "#")):
            raise InputError(f"{name} has a comment at line {line}, which JSON does not allow. Remove it.") from None
        if fault.msg.startswith("Unterminated") or not rest or not text.rstrip().endswith((b"}", b"]")):
            raise NotReadyError(f"{name} is cut off at line {line}. Export it again.") from None
        raise InputError(f"{name} is not valid JSON at line {line}: {fault.msg}.") from None
    except ValueError, RecursionError:
        raise InputError(f"{name} is not JSON that can be read as a table.") from None
