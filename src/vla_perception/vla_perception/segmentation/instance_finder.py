"""Instance segmentation from colour and depth: depth prompts the segmenter, and then chooses among its masks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation

from vla_perception.segmentation.depth_views import DepthView
from vla_perception.segmentation.height_image import HeightImage
from vla_perception.segmentation.mask_selection import is_object, select_instances, without_specks
from vla_perception.segmentation.point_cloud import PointCloud
from vla_perception.segmentation.prompts import flat_object_prompts, spread_prompts, surface_prompts
from vla_perception.segmentation.segmenter import MaskProposal, Segmenter
from vla_perception.segmentation.table_plane import TablePlane

MASK_MARGIN_PX = 3  # depth spills this far over an object's outline in the colour image
PROMPT_RADIUS_PX = 6  # round a prompt, where no other is placed
MIN_COVERING_SCORE = 0.8  # the pixels of a mask that scores lower are prompted again
MAX_FLAT_HEIGHT_M = 0.015


@dataclass(frozen=True)
class PromptBudget:
    """How many prompts of each kind one picture gets, at most. Each costs about a thirtieth of the picture itself."""

    surface_rounds: tuple[int, ...] = (16, 8, 4)  # each prompts what the masks so far leave uncovered
    flat_rounds: tuple[int, ...] = (4, 2)
    total: int = 44  # what the others leave of it is spread over all objects


PROMPT_BUDGET = PromptBudget()


def find_instances(segmenter: Segmenter, view: DepthView, table: TablePlane, wanted: PointCloud) -> NDArray[np.uint8]:
    """With its first argument bound, this is an `InstanceFinder`."""
    if not len(wanted):
        return np.zeros(view.depth.shape, np.uint8)
    image = HeightImage.of(view, table, wanted)
    search = _MaskSearch(segmenter, image)
    for limit in PROMPT_BUDGET.surface_rounds:
        search.prompt(surface_prompts(image, image.wanted & search.uncovered(), limit))
    for limit in PROMPT_BUDGET.flat_rounds:
        search.prompt(flat_object_prompts(image, search.uncovered_on_table(), limit))
    earlier = np.argwhere(search.prompted)
    search.prompt(spread_prompts(image, earlier, PROMPT_BUDGET.total - len(earlier)))
    return image.to_view(select_instances(image, search.proposals), view)


class _MaskSearch:
    """The proposals for one picture so far that may be objects."""

    def __init__(self, segmenter: Segmenter, image: HeightImage) -> None:
        self.proposals: list[MaskProposal] = []
        self._segmenter = segmenter
        self._image = image
        self.prompted = np.zeros(image.depth.shape, bool)
        self._covered = np.zeros(image.depth.shape, bool)
        self._covered_by_flat = np.zeros(image.depth.shape, bool)

    def uncovered(self) -> np.ndarray:
        return self._away_from(self._covered)

    def uncovered_on_table(self) -> np.ndarray:
        """A tall object's mask may take in a flat one behind it, so only its high pixels count as covered."""
        is_high = self._image.wanted & (self._image.heights > MAX_FLAT_HEIGHT_M)
        return self._away_from(self._covered_by_flat | (self._covered & is_high))

    def _away_from(self, covered: np.ndarray) -> np.ndarray:
        in_mask = binary_dilation(covered, iterations=MASK_MARGIN_PX)
        at_prompt = binary_dilation(self.prompted, iterations=PROMPT_RADIUS_PX)
        return np.asarray(~(in_mask | at_prompt))

    def prompt(self, pixels: np.ndarray) -> None:
        """`pixels` are rows and columns (n, 2)."""
        if not len(pixels):
            return
        self.prompted[tuple(pixels.T)] = True
        rows, columns = self.prompted.shape
        points = (pixels[:, ::-1] + 0.5) / (columns, rows)
        for proposal in self._segmenter.propose(self._image.sharp_rgb, points, (rows, columns)):
            if is_object(self._image, proposal):
                self.proposals.append(without_specks(proposal))
                if proposal.score >= MIN_COVERING_SCORE:
                    self._covered |= proposal.mask
                    if np.median(self._image.heights[proposal.mask & self._image.measured]) < MAX_FLAT_HEIGHT_M:
                        self._covered_by_flat |= proposal.mask
