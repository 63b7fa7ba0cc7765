"""Questions to a running robot about its scene. They take one look, and move nothing."""

from std_msgs.msg import Header

from vla_core.answering.choices import matching_choice
from vla_core.answering.question_parsing import noun_mentions
from vla_core.answering.scene_facts import RuleAnswer, SceneFacts
from vla_core.answering.scene_questions import answer_about_scene
from vla_core.cancellation import Cancellation
from vla_core.mission import View
from vla_core.models.client import ModelClient
from vla_core.models.messages import ModelRequest
from vla_core.models.replies import UnusableReply, choice, find_json, record, text
from vla_core.questions import check_wording
from vla_core.scene_prompt import view_parts
from vla_core.shapes.grasp_state import in_hand
from vla_core.status import Fault, Refused
from vla_interfaces.action import AnswerQuestion
from vla_interfaces.msg import Answer
from vla_planner.plan_review import PlanReview
from vla_ros import convert
from vla_ros.remote_robot import ObservationClient

ANSWER_REVIEW_ID = "answer"  # in place of a plan's id, on the picture and the objects that go with an answer
MAX_ANSWER_CHARACTERS = 400
MAX_ANSWER_TOKENS = 512
NOT_READ = (
    "The built-in rules cannot answer that, and the planner is no model. They can say where an object is, "
    "its colour, and which or how many objects are in a place or are left."
)


class DeskQuestions:
    """Answers by rule, and else with the planner's model, if it has one."""

    def __init__(self, observer: ObservationClient, review: PlanReview, model: ModelClient | None) -> None:
        self._observer = observer
        self._review = review
        self._model = model

    def answer(self, request: AnswerQuestion.Goal, canceled: Cancellation) -> Answer:
        choices = list(request.choices)
        check_wording(request.question, choices)
        if request.memory or request.reasoner:
            raise Refused("This graph answers from its own cameras. For a recording, use `vla ask` or eqa.launch.py.")
        sought = ", ".join(f"the {phrase}" for _, phrase in noun_mentions(request.question))
        state, scene = self._observer.look(asked_about=sought)
        perceived = self._observer.perceive is not None
        facts = SceneFacts(scene, perceived, held=[item.name for item in in_hand(scene, state)])
        found = answer_about_scene(request.question, facts)
        words = found and (matching_choice(found.gist, choices) if choices else found.text)
        message = Answer(stamp=self._observer.stamp)
        if not (found and words):
            view = View({}, state, scene, perceived=perceived, picture=self._observer.picture())
            found = self._ask_model(request.question, choices, view, canceled)
            words = found.text
            message.calls = convert.call_messages(self._model.take_calls() if self._model else ())
        message.text = words
        message.basis = Answer.SEEN if found.seen else Answer.GUESSED
        message.choice = choices.index(words) if choices else -1
        message.notes = [f"The objects come from {'the cameras' if perceived else 'the simulator'}."]
        picture = self._review.show(ANSWER_REVIEW_ID, {}, scene, found.objects)
        if picture is not None:
            message.evidence = [convert.jpeg_message(Header(stamp=message.stamp, frame_id="the camera, now"), picture)]
        return message

    def _ask_model(self, question: str, choices: list[str], view: View, canceled: Cancellation) -> RuleAnswer:
        if self._model is None:
            raise Refused(NOT_READ)

        def parse(reply: str) -> RuleAnswer:
            fields = find_json(reply, lambda value: isinstance(value, dict) and isinstance(value.get("answer"), str))
            if fields is None or (choices and fields["answer"] not in choices):
                raise UnusableReply("It must be a JSON object with `answer` and `basis`, and keep to any choices.")
            return RuleAnswer(fields["answer"][:MAX_ANSWER_CHARACTERS], "", seen=fields.get("basis") == Answer.SEEN)

        prompt = (
            f"A person asks a robot about its desk: {question} {' / '.join(choices)}\n"
            "Reply with a JSON object: `answer`, briefly, and `basis`, which is seen if the above shows it, or guessed."
        )
        answer = choice(*choices) if choices else text(MAX_ANSWER_CHARACTERS)
        schema = record(answer=answer, basis=choice(Answer.SEEN, Answer.GUESSED))
        try:
            return self._model.ask(
                ModelRequest("", (*view_parts(view), prompt), schema, MAX_ANSWER_TOKENS), parse, canceled
            )
        except UnusableReply as problem:
            raise Fault(str(problem)) from None
