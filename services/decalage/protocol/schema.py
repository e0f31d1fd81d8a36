"""Generates `proto/`: run `python -m decalage.protocol.schema proto`."""

import json
import sys
from pathlib import Path
from typing import Any

from decalage.protocol import limits
from decalage.protocol.codes import Code
from decalage.protocol.events import EVENT
from decalage.protocol.messages import CLIENT_MESSAGE, FINALS_ONLY

_DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
_TEXT = {"type": "string"}
_READING = {
    "after": {**_TEXT, "description": "The cursor of the last captions event received"},
    "token": {**_TEXT, "description": "For clients that cannot set an Authorization header"},
}
_SPEAKING = {
    "source": {**_TEXT, "default": "en"},
    "target": {"type": "array", "items": _TEXT, "maxItems": limits.MAX_TARGETS},
    "stream": {**_TEXT, "description": "Names the stream within which `seq` rises"},
    "captions": {"enum": ["all", "none"], "default": "all"},
    "steadiness": {"type": "integer", "minimum": 0, "maximum": FINALS_ONLY},
    "format": {**_TEXT, "description": "Send a recogniser's own results in place of hypotheses"},
}
_OF_A_SESSION = {
    "room": {**_TEXT, "description": "Puts the session in this room"},
    "resume": {"type": "boolean", "description": "Carry `stream` on, with nothing changed"},
}


def _messages(file: str, *names: str) -> dict[str, Any]:
    return {name: {"payload": {"$ref": f"{file}#/$defs/{name}"}} for name in names}


def _channel(path: str, query: dict[str, Any], messages: dict[str, Any]) -> dict[str, Any]:
    return {
        "address": f"/v1/{path}",
        "parameters": {"id": {"description": f"Matches {limits.SESSION_ID}"}},
        "bindings": {"ws": {"query": {"type": "object", "properties": query}}},
        "messages": messages,
    }


def _operation(action: str, channel: str, messages: dict[str, Any]) -> dict[str, Any]:
    at = f"#/channels/{channel}"
    references = [{"$ref": f"{at}/messages/{name}"} for name in messages]
    return {"action": action, "channel": {"$ref": at}, "messages": references}


def _asyncapi() -> dict[str, Any]:
    spoken = _messages("messages.schema.json", "Hypothesis", "Configure", "End")
    read = _messages("events.schema.json", "Ready", "Captions", "Edit", "Error", "Done")
    answers = read | _messages("events.schema.json", "Ack")
    speaking, both = _SPEAKING | _READING, spoken | answers
    reading = {"language": {"type": "array", "items": _TEXT}} | _READING
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Decalage", "version": "1"},
        "defaultContentType": "application/json",
        "channels": {
            "hypotheses": _channel("sessions/{id}/hypotheses", speaking | _OF_A_SESSION, both),
            "captions": _channel("sessions/{id}/captions", reading, read),
            "roomHypotheses": _channel("rooms/{id}/hypotheses", speaking, both),
            "roomCaptions": _channel("rooms/{id}/captions", reading, read),
        },
        "operations": {
            "listen": _operation("receive", "hypotheses", spoken),
            "answer": _operation("send", "hypotheses", answers),
            "broadcast": _operation("send", "captions", read),
            "listenInRoom": _operation("receive", "roomHypotheses", spoken),
            "answerInRoom": _operation("send", "roomHypotheses", answers),
            "broadcastToRoom": _operation("send", "roomCaptions", read),
        },
    }


def _codes() -> dict[str, Any]:
    return {
        "errors": {
            code: {
                "meaning": code.meaning,
                "http_status": code.status or None,
                "close_code": code.close or None,
            }
            for code in Code
        },
        "other_close_codes": {
            "1000": "The session is done",
            "1009": f"A frame is larger than {limits.MAX_MESSAGE_BYTES} bytes",
            "1012": "The server is stopping",
        },
    }


def generate() -> dict[str, str]:
    """Each file's name and text."""
    documents = {
        "asyncapi.json": _asyncapi(),
        "messages.schema.json": _DIALECT | CLIENT_MESSAGE.json_schema(),
        "events.schema.json": _DIALECT | EVENT.json_schema(),
        "codes.json": _codes(),
    }
    return {name: json.dumps(document, indent=2) + "\n" for name, document in documents.items()}


if __name__ == "__main__":
    for name, text in generate().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
