"""Every way in which the server refuses something."""

from enum import StrEnum


class Code(StrEnum):
    """An error's `code`, with its meaning, its HTTP status and its WebSocket close code."""

    meaning: str
    status: int
    close: int

    def __new__(cls, value: str, meaning: str = "", status: int = 0, close: int = 0) -> "Code":
        code = str.__new__(cls, value)
        code._value_, code.meaning, code.status, code.close = value, meaning, status, close
        return code

    INVALID_MESSAGE = "invalid_message", "A frame is not a valid message; the session goes on"
    INVALID_REQUEST = "invalid_request", "The address, its query or its body is wrong", 400, 4400
    UNSUPPORTED_LANGUAGE = "unsupported_language", "No model serves that language", 400, 4400
    UNSUPPORTED = "unsupported", "The server cannot do what a valid request asks", 400, 4400
    UNAUTHORIZED = "unauthorized", "The token is missing or wrong", 401
    FORBIDDEN = "forbidden", "Outside the token's scope; or, with none, not from this machine", 403
    NOT_FOUND = "not_found", "No such address, session, language or sentence", 404, 4404
    WRONG_METHOD = "wrong_method", "The address does not take that HTTP method", 405
    REPLACED = "replaced", "A newer connection speaks into this session", 409, 4409
    SESSION_FINISHED = "session_finished", "The session has had its `end`", 410, 4410
    TOO_LARGE = "too_large", "A request or a session is past a stated limit", 413, 4413
    FULL = "full", "The server has no room for another session, viewer or text", 429, 4429
    SET_ASIDE = "set_aside", "A worker failed on a message, and went on without it"
    MODEL_UNAVAILABLE = "model_unavailable", "A punctuator failed to load; words pass unmarked"
    UNAVAILABLE = "unavailable", "Redis or a worker is not there; try again", 503, 1013


class RefusalError(Exception):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message)
        self.code = code
