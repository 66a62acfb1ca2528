"""Stripe's form of requests and of errors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from email import policy
from email.parser import BytesParser
from urllib.parse import parse_qsl

import httpx

from services.demo.sandbox.wire import Json, without_empty


class StripeError(Exception):
    """A refusal, which the API answers as Stripe's error object."""

    def __init__(
        self,
        message: str,
        status: int = 400,
        *,
        code: str | None = None,
        param: str | None = None,
        type: str = "invalid_request_error",
    ) -> None:
        super().__init__(message)
        self.status = status
        self.error = without_empty({"code": code, "message": message, "param": param, "type": type})


@dataclass(frozen=True)
class Upload:
    filename: str
    content: bytes


def missing(type: str, object_id: str, param: str = "id") -> StripeError:
    """An unknown id is 404 in the path, and 400 in a parameter."""
    status = 404 if param == "id" else 400
    return StripeError(
        f"No such {type}: '{object_id}'", status, code="resource_missing", param=param
    )


def params_of(request: httpx.Request) -> Json:
    """The query and the form as nested dictionaries: `a[b]=c` gives `{"a": {"b": "c"}}`."""
    pairs: list[tuple[str, object]] = list(request.url.params.multi_items())
    content_type = request.headers.get("Content-Type", "")
    if content_type.startswith("multipart/form-data"):
        pairs += _parts(content_type, request.content)
    elif content_type.startswith("application/x-www-form-urlencoded"):
        pairs += parse_qsl(request.content.decode(), keep_blank_values=True)
    elif request.content:
        raise StripeError("Invalid request: the body must be form-encoded.")
    params: Json = {}
    for name, value in pairs:
        *parents, last = [name.partition("[")[0], *re.findall(r"\[([^\]]*)\]", name)]
        holder = params
        for parent in parents:
            holder = holder.setdefault(parent, {})
            if not isinstance(holder, dict):
                raise StripeError("Invalid object", param=name)
        holder[last or str(len(holder))] = value
    return params


def _parts(content_type: str, body: bytes) -> Iterable[tuple[str, object]]:
    head = f"Content-Type: {content_type}\r\n\r\n".encode()
    for part in BytesParser(policy=policy.HTTP).parsebytes(head + body).iter_parts():
        content, filename = part.get_payload(decode=True), part.get_filename()
        assert isinstance(content, bytes)
        name = str(part.get_param("name", header="Content-Disposition"))
        yield name, Upload(filename, content) if filename else content.decode()


def allow_only(params: Json, known: Iterable[str]) -> None:
    if unknown := sorted(params.keys() - set(known)):
        message = f"Received unknown parameter: {unknown[0]}"
        raise StripeError(message, code="parameter_unknown", param=unknown[0])


def as_integer(value: object, param: str) -> int:
    if not isinstance(value, str) or not re.fullmatch(r"-?[0-9]+", value):
        raise StripeError(
            f"Invalid integer: {value}", code="parameter_invalid_integer", param=param
        )
    return int(value)


def as_boolean(value: object, param: str) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise StripeError(f"Invalid boolean: {value}", param=param)
    return str(value).lower() == "true"


def as_array(value: object, param: str) -> list[str]:
    if not isinstance(value, dict):
        raise StripeError("Invalid array", param=param)
    return [str(item) for item in value.values()]
