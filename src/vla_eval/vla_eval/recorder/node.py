"""Recorder node: opens a bag on `episode_start`, and closes it when every message that `episode_end` counts is in."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from rosbags.rosbag2 import WriterError
from std_msgs.msg import String

from vla_core.status import Ended
from vla_interfaces.msg import EpisodeEnd, EpisodeStart, RecorderStatus, Restart
from vla_ros import topics
from vla_ros.runtime.node_process import MANIFEST_VARIABLE, ManualCallbackGroup, parameter, run_node, wall_timer
from vla_ros.runtime.restarts import RestartListener
from vla_runs.bag_writer import TF_STAMP_OFFSET, BagWriter, replace_unclosed_bag, typestore
from vla_runs.journal import Journal
from vla_runs.run_folder import Manifest, RunFolder

DRAIN_PERIOD_S = 0.05  # a lock-step robot needs longer than this to fill its backlog
MAX_IDLE_TICKS = 100  # after so many ticks without a message, those still missing count as lost
MESSAGES_PER_STATUS = topics.MAX_RECORDER_BACKLOG // 4
UNCLOSED_BAG_MESSAGE = "The recorder node died while it wrote the bag, which was not closed."
JOURNAL_WRITERS = {
    topics.MISSION_EVENTS: Journal.write_event,
    topics.MISSION_FRAMES: Journal.write_frame,
    topics.FAULTS: Journal.write_fault,
}


class Recorder(Node):
    """The node that writes a bag, and a mission's journal, for each episode."""

    def __init__(self) -> None:
        typestore()
        super().__init__("recorder")
        self._run = RunFolder(Path(parameter(self, "out", "", "The run folder.")))
        self._manifest = os.environ.get(MANIFEST_VARIABLE, "")
        self._bag: BagWriter | None = None
        self._episode_id = ""
        self._written = 0
        self._idle_ticks = 0
        self._expected_counts: dict[str, int] | None = None
        self._recorded: dict[topics.Topic, Subscription] = {}
        # `_drain` polls these subscriptions: the executor takes five times as long over a message as writing it does.
        self._polled_group = ManualCallbackGroup()
        self._status = topics.RECORDER_STATUS.publisher(self)
        self._subscribe([*topics.RECORDED_FROM_OTHER_NODES, *topics.recorded([])])
        topics.ROBOT_SPEC.subscribe(self, self._on_spec)
        topics.EPISODE_END.subscribe(self, self._on_end, raw=True)
        topics.EPISODE_START.subscribe(self, self._on_start, raw=True)
        RestartListener.of(self).listen(self._on_restart)
        wall_timer(self, DRAIN_PERIOD_S, self._tick)

    def destroy_node(self) -> None:
        self._drain()
        self._close_bag()
        super().destroy_node()

    def _subscribe(self, recorded_topics: list[topics.Topic]) -> None:
        for topic in recorded_topics:
            if topic not in self._recorded:
                self._recorded[topic] = topic.subscribe(self, lambda _: None, raw=True, group=self._polled_group)

    def _drain(self) -> None:
        for topic, subscription in self._recorded.items():
            with subscription.handle:
                for _ in range(topics.MAX_RECORDER_BACKLOG):
                    taken = subscription.handle.take_message(topic.type, True)
                    if not taken:
                        break
                    self._on_message(topic, taken[0])

    def _on_restart(self, restart: Restart) -> None:
        if restart.node == "robot":
            self._close_bag()

    def _on_spec(self, spec: String) -> None:
        self._subscribe(topics.recorded([camera["name"] for camera in json.loads(spec.data)["cameras"]]))

    def _on_start(self, data: bytes) -> None:
        self._close_bag()
        self._drain()  # discards the messages from before the episode
        start = deserialize_message(data, EpisodeStart)
        self._episode_id = start.id
        self._written = 0
        self._expected_counts = None
        if self._run.is_closed(start.id):  # the topic is latched, so a restarted recorder receives the last start again
            self._publish_status(RecorderStatus.FAILED, f"The bag {start.id} exists already.")
            return
        if self._run.bag(start.id).exists():
            with self._reporting_failure():
                replace_unclosed_bag(self._run, start, UNCLOSED_BAG_MESSAGE)
                self._publish_status(RecorderStatus.FAILED, UNCLOSED_BAG_MESSAGE)
            return
        with self._reporting_failure():
            self._run.require_space()
            if self._manifest:
                self._run.start_or_resume(Manifest.model_validate_json(self._manifest))
            self._bag = BagWriter(self._run.bag(start.id))
            self._journal = Journal(self._run.bag(start.id))
            self._bag.write(topics.EPISODE_START, data)
            self._publish_status(RecorderStatus.RECORDING)

    def _on_message(self, topic: topics.Topic, data: bytes) -> None:
        is_empty = topic is topics.TF and len(data) <= TF_STAMP_OFFSET  # as another node's can be: it has no stamp
        if self._bag is None or is_empty:
            return
        with self._reporting_failure():
            self._bag.write(topic, data)
            if write_journal := JOURNAL_WRITERS.get(topic):
                write_journal(self._journal, deserialize_message(data, topic.type))
            self._idle_ticks = 0
            if topic not in topics.RECORDED_FROM_OTHER_NODES:
                self._written += 1
                if self._written % MESSAGES_PER_STATUS == 0:
                    self._publish_status(RecorderStatus.RECORDING)
        self._close_if_complete()

    def _on_end(self, data: bytes) -> None:
        end = deserialize_message(data, EpisodeEnd)
        if self._bag is not None and end.id == self._episode_id:
            self._expected_counts = {count.topic: count.count for count in end.counts}
            self._idle_ticks = 0
            self._on_message(topics.EPISODE_END, data)
            self._drain()

    def _tick(self) -> None:
        self._idle_ticks += 1
        self._drain()
        if self._expected_counts is not None and self._idle_ticks > MAX_IDLE_TICKS:
            self._close_bag()

    def _close_if_complete(self) -> None:
        if self._bag is None or self._expected_counts is None:
            return
        if all(self._bag.counts[topic] >= count for topic, count in self._expected_counts.items()):
            self._close_bag()

    def _detach_bag(self) -> BagWriter | None:
        bag = self._bag
        self._bag = None
        return bag

    def _close_bag(self) -> None:
        bag = self._detach_bag()
        if bag is not None:
            with self._reporting_failure():
                bag.close()
                self._publish_status(RecorderStatus.CLOSED)
                self.get_logger().info(f"Recorded {self._run.bag(self._episode_id)}")

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, WriterError, Ended) as error:
            bag = self._detach_bag()
            if bag is not None:
                with suppress(OSError):
                    bag.close()
            message = f"The recorder cannot write: {error}"
            self.get_logger().error(message)
            self._publish_status(RecorderStatus.FAILED, message)

    def _publish_status(self, state: int, message: str = "") -> None:
        self._status.publish(RecorderStatus(id=self._episode_id, state=state, written=self._written, message=message))


def main() -> None:
    run_node(Recorder)


if __name__ == "__main__":
    main()
