"""What the pages' tests share: a network that fails, and ways to read a page."""

import socket
import socketserver
import threading
from contextlib import suppress

from playwright.sync_api import expect

MARKUP = "Look at <img src=x onerror=alert(1)> and <b>this</b> &amp; that."


class Relay(socketserver.ThreadingTCPServer):
    """Stands between a browser and the server, as a network does."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), None)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self._port = int(url.rpartition(":")[2])
        self._links = []
        self.is_down = False
        self.loses_replies = False
        self.lost = b""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.cut()
        self.shutdown()
        self.server_close()

    def cut(self):
        """Break every connection, and refuse new ones until `mend`."""
        self.is_down = True
        while self._links:
            with suppress(OSError):
                self._links.pop().shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_down = self.loses_replies = False

    def finish_request(self, client, _):
        with socket.create_connection(("127.0.0.1", self._port)) as upstream:
            self._links += [client, upstream]
            if not self.is_down:
                threading.Thread(target=self._pump, args=[client, upstream], daemon=True).start()
                self._pump(upstream, client, is_reply=True)

    def _pump(self, source, sink, is_reply=False):
        with suppress(OSError):
            while data := source.recv(65536):
                if is_reply and self.loses_replies:
                    self.lost += data
                else:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)


def shows(page, sentences):
    """Wait until these are the page's final sentences."""
    expect(page.locator(".sentences .text:not(.draft)")).to_have_text(sentences)


def has_state(page, state):
    expect(page.locator("#state")).to_have_text(state)


def in_room(server, room, query=""):
    return server.socket(f"/v1/rooms/{room}/hypotheses?{query}")


def type_in(page, text):
    page.get_by_label("Type what is said").fill(text)
    page.keyboard.press("Enter")
