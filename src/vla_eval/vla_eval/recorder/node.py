"""Opens a bag on `episode_start`, and closes it once all that `episode_end` counts has arrived."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from rclpy.node import Node
from rclpy.serialization import deserialize_message
from rclpy.subscription import Subscription
from rosbags.rosbag2 import WriterError
from std_msgs.msg import String

from vla_core.status import Ended
from vla_interfaces.msg import EpisodeEnd, EpisodeStart, RecorderStatus
from vla_ros import topics
from vla_ros.runtime.node_process import ManualCallbackGroup, parameter, run_node, wall_timer
from vla_ros.runtime.restarts import RestartListener
from vla_runs.bag_writer import BagWriter, end_unclosed_bag, typestore
from vla_runs.journal import Journal
from vla_runs.run_folder import Manifest, RunFolder

TICK = 0.05  # s; a lock-step robot needs longer to fill its backlog
STRAGGLERS = 100  # ticks of silence after which a message that is still missing is lost
REPORT_EVERY = topics.BACKLOG // 4  # messages
DIED = "The recorder node died while it wrote the bag, which was not closed."
JOURNALLED = {topics.MISSION_EVENTS: Journal.event, topics.MISSION_FRAMES: Journal.frame, topics.FAULTS: Journal.fault}


class Recorder(Node):
    def __init__(self) -> None:
        typestore()
        super().__init__("recorder")
        self._run = RunFolder(Path(parameter(self, "out", "", "The run folder.")))
        self._manifest = parameter(self, "manifest", "", "The run.json to write, if nobody else has started the run.")
        self._bag: BagWriter | None = None
        self._id, self._written, self._silence = "", 0, 0
        self._expected: dict[str, int] | None = None
        self._subscribed: dict[topics.Topic, Subscription] = {}
        self._unwatched = (
            ManualCallbackGroup()
        )  # the executor takes five times as long over a message as writing it does
        self._status = topics.RECORDER_STATUS.publisher(self)
        self._subscribe([*topics.NOT_THE_ROBOTS, *topics.recorded([])])
        topics.ROBOT_SPEC.subscribe(self, self._on_spec)
        topics.EPISODE_END.subscribe(self, self._on_end, raw=True)
        topics.EPISODE_START.subscribe(self, self._on_start, raw=True)
        RestartListener.of(self).listen(lambda restart: self._close() if restart.node == "robot" else None)
        wall_timer(self, TICK, self._tick)

    def destroy_node(self) -> None:
        self._drain()
        self._close()
        super().destroy_node()

    def _subscribe(self, wanted: list[topics.Topic]) -> None:
        for topic in wanted:
            if topic not in self._subscribed:
                self._subscribed[topic] = topic.subscribe(self, lambda _: None, raw=True, group=self._unwatched)

    def _drain(self) -> None:
        for topic, subscription in self._subscribed.items():
            with subscription.handle:
                for _ in range(topics.BACKLOG):
                    if not (taken := subscription.handle.take_message(topic.type, True)):
                        break
                    self._on_message(topic, taken[0])

    def _on_spec(self, spec: String) -> None:
        self._subscribe(topics.recorded([camera["name"] for camera in json.loads(spec.data)["cameras"]]))

    def _on_start(self, data: bytes) -> None:
        self._close()
        self._drain()  # what came before the episode is no part of it
        start = deserialize_message(data, EpisodeStart)
        self._id, self._written, self._expected = start.id, 0, None
        if self._run.is_closed(start.id):  # the topic is latched, so a successor hears of its predecessor's last
            return self._report(RecorderStatus.FAILED, f"The bag {start.id} exists already.")
        if self._run.bag(start.id).exists():
            with self._reporting_failure():
                end_unclosed_bag(self._run, start, DIED)
                self._report(RecorderStatus.FAILED, DIED)
            return None
        with self._reporting_failure():
            self._run.require_space()
            if self._manifest:
                self._run.adopt(Manifest.model_validate_json(self._manifest))
            self._bag = BagWriter(self._run.bag(start.id))
            self._journal = Journal(self._run.bag(start.id))
            self._bag.write(topics.EPISODE_START, data)
            self._report(RecorderStatus.RECORDING)

    def _on_message(self, topic: topics.Topic, data: bytes) -> None:
        if self._bag is None:
            return
        with self._reporting_failure():
            self._bag.write(topic, data)
            if note := JOURNALLED.get(topic):
                note(self._journal, deserialize_message(data, topic.type))
            self._silence = 0
            if topic not in topics.NOT_THE_ROBOTS:
                self._written += 1
                if self._written % REPORT_EVERY == 0:
                    self._report(RecorderStatus.RECORDING)
        self._close_if_complete()

    def _on_end(self, data: bytes) -> None:
        end = deserialize_message(data, EpisodeEnd)
        if self._bag is not None and end.id == self._id:
            self._expected, self._silence = {count.topic: count.count for count in end.counts}, 0
            self._on_message(topics.EPISODE_END, data)
            self._drain()

    def _tick(self) -> None:
        self._silence += 1
        self._drain()
        if self._expected is not None and self._silence > STRAGGLERS:
            self._close()

    def _close_if_complete(self) -> None:
        bag, expected = self._bag, self._expected
        if bag and expected is not None and all(bag.counts[topic] >= count for topic, count in expected.items()):
            self._close()

    def _close(self) -> None:
        bag, self._bag = self._bag, None
        if bag is not None:
            with self._reporting_failure():
                bag.close()
                self._report(RecorderStatus.CLOSED)
                self.get_logger().info(f"Recorded {self._run.bag(self._id)}")

    @contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except (OSError, WriterError, Ended) as error:
            bag, self._bag = self._bag, None
            if bag is not None:
                with suppress(OSError):
                    bag.close()
            self.get_logger().error(message := f"The recorder cannot write: {error}")
            self._report(RecorderStatus.FAILED, message)

    def _report(self, state: int, message: str = "") -> None:
        self._status.publish(RecorderStatus(id=self._id, state=state, written=self._written, message=message))


def main() -> None:
    run_node(Recorder)


if __name__ == "__main__":
    main()
