"""A TCP proxy in front of the test's database, which can go away or fall silent."""

import socket
from contextlib import suppress
from threading import Event, Thread

from sqlalchemy import make_url


class Proxy:
    def __init__(self, url):
        url = make_url(url)
        self._target = (url.host, url.port or 5432)
        self._listener = socket.create_server(("127.0.0.1", 0))
        through = url.set(host="127.0.0.1", port=self._listener.getsockname()[1])
        self.url = through.render_as_string(hide_password=False)
        self._sockets, self._away, self._flowing = [], False, Event()
        self._flowing.set()
        Thread(target=self._accept, daemon=True).start()

    def go_away(self):
        self._away = True
        _hang_up(*self._sockets)

    def fall_silent(self):
        self._flowing.clear()

    def come_back(self):
        self._away = False
        self._flowing.set()

    def close(self):
        self._flowing.set()
        _hang_up(self._listener, *self._sockets)
        for each in (self._listener, *self._sockets):
            each.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                if self._away:
                    _hang_up(client, server)
                for ends in ((client, server), (server, client)):
                    Thread(target=self._pump, args=ends, daemon=True).start()

    def _pump(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                self._flowing.wait()
                target.sendall(data)
        _hang_up(source, target)


def _hang_up(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
