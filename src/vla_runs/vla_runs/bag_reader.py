"""Bag reader. It decodes with the message definitions inside a bag, so it reads the bags of any release."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from vla_core.status import Fault


@cache
def _typestore(message_type: str, definition: str) -> Typestore:
    store = get_typestore(Stores.EMPTY)
    store.register(get_types_from_msg(definition, message_type))
    return store


class Bag:
    """An open bag. `counts` and `types` give each topic's number of messages and message type."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.counts = {connection.topic: connection.msgcount for connection in reader.connections}
        self.types = {connection.topic: connection.msgtype for connection in reader.connections}

    @property
    def duration_s(self) -> float:
        return self._reader.duration / 1e9

    def messages(self, topic: str) -> Iterator[Any]:
        connections = [connection for connection in self._reader.connections if connection.topic == topic]
        if not connections:
            return
        try:
            for connection, _, data in self._reader.messages(connections):
                yield _typestore(connection.msgtype, connection.msgdef.data).deserialize_cdr(data, connection.msgtype)
        except Exception as error:  # damage surfaces as an error of the codec, of struct or of rosbags
            raise Fault(f"The bag is damaged: {error}") from error

    def first(self, topic: str) -> Any:
        return next(self.messages(topic), None)


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """The MCAP file has its own index, which reads much faster than the metadata.yaml beside it."""
    try:
        reader = Reader(min(path.glob("*.mcap"), default=path))
        reader.open()
    except Exception as error:
        raise Fault(f"The bag was not closed, or is damaged: {error}") from error
    try:
        yield Bag(reader)
    finally:
        reader.close()
