"""Reads and checks a socket's query."""

import re

from fastapi import WebSocket

from decalage import formats
from decalage.protocol import limits
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.languages import language_of

_CURSOR = re.compile(r"([0-9]{1,12})(?:\.(.+))?")


class Query:
    def __init__(self, socket: WebSocket, *names: str) -> None:
        """A misspelt `target` would silently give no translation, so unknown names are refused."""
        self.given = given = socket.query_params
        known = (*names, "after", "token")
        for name, value in given.multi_items():
            if name not in known:
                fault = f"unknown query parameter {name[:40]!r}; supported: {', '.join(known)}"
            elif name != "token" and len(value) > limits.MAX_NAME_CHARACTERS:
                fault = f"{name} holds at most {limits.MAX_NAME_CHARACTERS} characters"
            elif len(given.getlist(name)) > limits.MAX_TARGETS:
                fault = f"{name} is given at most {limits.MAX_TARGETS} times"
            else:
                continue
            raise RefusalError(Code.INVALID_REQUEST, fault)

    def choice(self, name: str, *choices: str) -> str | None:
        value = self.given.get(name)
        if value is not None and value not in choices:
            raise RefusalError(Code.INVALID_REQUEST, f"{name} is one of {', '.join(choices)}")
        return value

    def languages(self) -> set[str] | None:
        return {language_of(tag) for tag in self.given.getlist("language")} or None

    def adapter(self) -> formats.Adapter | None:
        try:
            return formats.adapter(self.given["format"]) if "format" in self.given else None
        except ValueError as error:
            raise RefusalError(Code.INVALID_REQUEST, str(error)) from error

    def after(self) -> tuple[int, str | None]:
        """The cursor's offset, and its session if it names one."""
        if not (cursor := _CURSOR.fullmatch(self.given.get("after") or "0")):
            raise RefusalError(Code.INVALID_REQUEST, "after is not a cursor")
        return int(cursor[1]), cursor[2]
