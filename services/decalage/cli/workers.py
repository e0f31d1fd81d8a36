"""The commands that run one worker each."""

import signal
import threading
from typing import Any

from decalage.cli import options
from decalage.segmenter.method import Method


def segmenter(
    redis: options.Redis,
    method: options.PunctuationMethod = Method.STREAMING,
    punctuator: options.Punctuators = None,
    threads: options.Threads = options.WORKER_THREADS,
    device: options.Device = "auto",
) -> None:
    """Run a worker that punctuates."""
    from decalage.bus.connection import connect
    from decalage.bus.worker import Worker
    from decalage.segmenter.core import Segmenter

    connection = connect(redis)
    catalogue = options.catalogue(method, punctuator, threads, device)
    catalogue.load("en")
    Worker(connection, Segmenter(catalogue.request)).run(_stop_on_signal())


def translator(
    redis: options.Redis,
    model: options.Models = None,
    pair: options.LanguagePairs = None,
    passes: options.Passes = 2,
    beam: options.Beam = None,
    threads: options.Threads = options.WORKER_THREADS,
    device: options.Device = "auto",
) -> None:
    """Run a worker that translates."""
    from decalage.bus.connection import connect
    from decalage.bus.worker import Worker, announce_pairs
    from decalage.translator.core import Translator

    connection = connect(redis)
    translators = options.translators(model, pair, threads, device, beam=beam)
    announce_pairs(connection, translators.pairs)
    Worker(connection, Translator(translators, passes)).run(_stop_on_signal())


def _stop_on_signal() -> threading.Event:
    """Let a worker finish its batch and hand back its partitions."""
    stop = threading.Event()

    def request_stop(*_: Any) -> None:
        stop.set()

    signal.signal(signal.SIGINT, request_stop)
    signal.signal(signal.SIGTERM, request_stop)
    return stop
