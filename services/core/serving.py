"""Serving an ASGI application."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import uvicorn
from starlette.types import ASGIApp

from services.core.connections import Crowd, LimitedConnection

STOP_GRACE_SECONDS = 5


@contextmanager
def serve_in_thread(app: ASGIApp, host: str = "127.0.0.1", port: int = 0) -> Iterator[str]:
    """Yield the base URL once the application answers. Port 0 takes a free one."""
    server = server_for(app)
    with listen(host, port) as listener:
        name = f"[{host}]" if ":" in host else host
        url = f"http://{name}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],), name=url, daemon=True)
        thread.start()
        try:
            while not server.started:
                thread.join(0.005)
                if not thread.is_alive():
                    raise RuntimeError(f"The server at {url} stopped while starting")
            yield url
        finally:
            server.should_exit = True
            thread.join()


def server_for(app: ASGIApp) -> uvicorn.Server:
    connection: Any = partial(LimitedConnection, Crowd())
    config = uvicorn.Config(
        app,
        http=connection,
        log_config=None,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=STOP_GRACE_SECONDS,
    )
    return uvicorn.Server(config)


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        message = f"Cannot listen on port {port} of {host}: {error.strerror}"
        raise OSError(error.errno, message) from error
    # Connections inherit this. asyncio skips it on such a socket, and each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
