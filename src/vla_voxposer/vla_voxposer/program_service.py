"""The service `plan_program`: what a caller's program would do, as steps for the mission server. Nothing moves."""

from copy import copy

from rclpy.node import Node

from vla_core.language.grammar import MAX_CHARACTERS
from vla_core.shapes.grasp_state import in_hand
from vla_interfaces.srv import PlanProgram
from vla_ros import convert
from vla_ros.remote_robot import ObservationClient
from vla_ros.servers import serve_blocking
from vla_ros.spec_listener import SpecListener
from vla_voxposer.programs.program_steps import phrases_in, plan_program


def serve_program_planning(node: Node, skill_observer: ObservationClient) -> None:
    specs = SpecListener(node)

    def plan(request: PlanProgram.Request, response: PlanProgram.Response) -> None:
        observer = copy(skill_observer)  # a running skill keeps what it is looking for
        observer.about = ", ".join(phrases_in(request.source))[:MAX_CHARACTERS]
        state, scene = observer.look()
        held = tuple(item.name for item in in_hand(scene, state)[:1])
        steps, response.output = plan_program(request.source, scene, specs.latest().workspace, held)
        response.steps = [convert.step_message(step) for step in steps]

    serve_blocking(node, PlanProgram, "plan_program", plan)
