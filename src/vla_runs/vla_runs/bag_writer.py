"""Bag writer: one episode as a compressed rosbag2 in MCAP, with its message definitions inside."""

import os
import struct
from array import array
from collections import Counter
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from ament_index_python import get_package_share_path
from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import String

from vla_core.redaction import redact_bytes
from vla_core.status import Code
from vla_interfaces import msg
from vla_ros import topics
from vla_ros.topics import Topic
from vla_runs.bag_identity import MANIFEST_TOPIC
from vla_runs.run_folder import RunFolder

RUN_MANIFEST = Topic(MANIFEST_TOPIC, String)
_ENCODER_LOCK = Lock()  # without it, each of a sweep's threads builds the type store and compiles its own encoders
# Byte offsets in CDR. A recorded type begins with its stamp; a TFMessage has the count of its transforms first.
STAMP_OFFSET = 4
TF_STAMP_OFFSET = 8


@cache
def typestore() -> Typestore:
    store = get_typestore(Stores.ROS2_JAZZY)
    for file in (get_package_share_path("vla_interfaces") / "msg").glob("*.msg"):
        store.register(get_types_from_msg(file.read_text(), f"vla_interfaces/msg/{file.stem}"))
    return store


@cache
def _type_definition(message_class: Any) -> dict[str, Any]:
    name = f"{message_class.__module__.split('.')[0]}/msg/{message_class.__name__}"
    text, _ = typestore().generate_msgdef(name, ros_version=2)
    return {"msgtype": name, "msgdef": text, "rihs01": typestore().hash_rihs01(name)}


def _serialize(topic: Topic, message: Any) -> bytes:
    with _ENCODER_LOCK:
        return bytes(typestore().serialize_cdr(_to_rosbags(message), _type_definition(topic.type)["msgtype"]))


class BagWriter:
    """Writes one bag. In a run folder, the run's manifest is embedded, stamped like the first message."""

    def __init__(self, path: Path) -> None:
        self._manifest = RunFolder.containing(path).manifest()
        self.counts: Counter[str] = Counter()
        self._connections: dict[str, Connection] = {}
        self._writer = Writer(path, version=9, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()

    def write(self, topic: Topic, data: bytes) -> None:
        """Append a serialised message. Its time in the bag is its own stamp, so bags run on the robot's clock."""
        offset = TF_STAMP_OFFSET if topic is topics.TF else STAMP_OFFSET
        seconds, nanoseconds = struct.unpack_from("<iI", data, offset)
        time_ns = seconds * 10**9 + nanoseconds
        if self._manifest and not self.counts:
            self._append(RUN_MANIFEST, time_ns, _serialize(RUN_MANIFEST, String(data=self._manifest.model_dump_json())))
        self._append(topic, time_ns, data)

    def _append(self, topic: Topic, time_ns: int, data: bytes) -> None:
        name = topic.bag_name
        if name not in self._connections:
            self._connections[name] = self._writer.add_connection(name, **_type_definition(topic.type))
        if topic.type not in (Image, CompressedImage):
            data = redact_bytes(data)
        self._writer.write(self._connections[name], time_ns, data)
        self.counts[name] += 1

    def close(self) -> None:
        """The bag is on the disk when this returns."""
        self._writer.close()
        for file in self._writer.path.glob("*.mcap"):
            with file.open("rb") as written:
                os.fsync(written.fileno())


def _to_rosbags(value: Any) -> Any:
    """Convert an rclpy message for rosbags. rclpy's serialiser leaves spare bytes after an empty list of doubles."""
    if isinstance(value, array):
        return np.asarray(value)
    if isinstance(value, list | tuple):
        return [_to_rosbags(item) for item in value]
    if not hasattr(value, "get_fields_and_field_types"):
        return value
    fields = {name: _to_rosbags(getattr(value, name)) for name in value.get_fields_and_field_types()}
    return typestore().types[_type_definition(value.__class__)["msgtype"]](**fields)


def write_bag(path: Path, messages: Mapping[Topic, Any]) -> None:
    encoded = {topic: _serialize(topic, message) for topic, message in messages.items()}
    bag = BagWriter(path)
    for topic, data in encoded.items():
        bag.write(topic, data)
    bag.close()


def write_error_bag(path: Path, start: dict[str, Any], code: int, message: str) -> None:
    """Write a minimal bag for an episode that the graph could not record, since outcomes are read from bags."""
    end = msg.EpisodeEnd(id=start["id"], status=msg.Status(code=int(code), message=message))
    write_bag(path, {topics.EPISODE_START: msg.EpisodeStart(lockstep=True, **start), topics.EPISODE_END: end})


def replace_unclosed_bag(run: RunFolder, start: msg.EpisodeStart, message: str) -> None:
    """Replace a bag whose writer died with an error bag. The MCAP file is archived, and the journal stays."""
    archived = run.archive_attempt(start.id)
    end = msg.EpisodeEnd(stamp=start.stamp, id=start.id, status=msg.Status(code=int(Code.ERROR), message=message))
    write_bag(run.bag(start.id), {topics.EPISODE_START: start, topics.EPISODE_END: end})
    if archived is None:
        return
    for entry in archived.iterdir():
        if entry.suffix != ".mcap":
            entry.rename(run.bag(start.id) / entry.name)
