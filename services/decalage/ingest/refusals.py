"""Turns each way in which a request can fail into one form of error."""

from fastapi.exceptions import RequestValidationError
from redis import RedisError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from decalage.errors import UserError
from decalage.protocol.codes import Code, RefusalError
from decalage.protocol.events import Error

EXPECTED = (RefusalError, RedisError, RequestValidationError, HTTPException, UserError)

_OF_STATUS = {code.status: code for code in (Code.NOT_FOUND, Code.WRONG_METHOD, Code.TOO_LARGE)}


def error_of(error: Exception) -> Error:
    if isinstance(error, RefusalError):
        return Error(code=error.code, message=str(error))
    if isinstance(error, RedisError):
        return Error(code=Code.UNAVAILABLE, message="Redis failed; try again, and resend by seq")
    if isinstance(error, HTTPException):
        return Error(
            code=_OF_STATUS.get(error.status_code, Code.INVALID_REQUEST), message=error.detail
        )
    message = str(error)
    if isinstance(error, RequestValidationError) and isinstance(error.body, bytes | str):
        message = "send one valid JSON object, with the header Content-Type: application/json"
    elif isinstance(error, RequestValidationError):
        message = "; ".join(
            f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))[:80]}: "
            + fault["msg"].removeprefix("Value error, ")
            for fault in error.errors()[:3]
        )
    return Error(code=Code.INVALID_REQUEST, message=message)


def error_response(error: Exception) -> JSONResponse:
    event = error_of(error)
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if event.code == Code.UNAUTHORIZED:
        headers["WWW-Authenticate"] = "Bearer"
    return JSONResponse(event.model_dump(), Code(event.code).status, headers)
