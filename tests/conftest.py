import subprocess
import tempfile
from pathlib import Path

import pytest

from decalage.bus import embedded
from decalage.segmenter.catalogue import Catalogue
from decalage.segmenter.method import Method
from decalage.translator.choosing import SHIPPED
from decalage.translator.loading import open_engine
from harness import Server, eventually


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running
    assert "Traceback" not in running.log.read_text()


@pytest.fixture
def redis_url():
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder, "socket")
        with subprocess.Popen(embedded.server_command(Path(folder), socket)) as process:
            eventually(lambda: embedded.answers(socket))
            yield f"unix://{socket}"
            process.terminate()


@pytest.fixture(scope="session")
def catalogue():
    return Catalogue(Method.STREAMING, {}, threads=1)


@pytest.fixture(scope="session")
def engine():
    return open_engine(str(SHIPPED), threads=1)
