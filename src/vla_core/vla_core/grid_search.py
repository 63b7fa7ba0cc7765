"""Shortest walks on a grid."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

Cell = tuple[int, int]


class GridSearch:
    """From one cell to every other that can be reached. Distances are in cells, and infinite elsewhere."""

    def __init__(self, walkable: np.ndarray, start: Cell, limit: float = np.inf) -> None:
        self._cells = np.argwhere(walkable)
        self._numbers = np.full(np.add(walkable.shape, 1), -1, np.int32)  # the spare edge is also what lies at -1
        self._numbers[tuple(self._cells.T)] = own = np.arange(len(self._cells))
        steps = np.array([(1, 0), (0, 1), (1, 1), (1, -1)])
        others = self._numbers[tuple((self._cells + steps[:, None]).transpose(2, 0, 1))]
        kind, source = np.nonzero(others >= 0)
        graph = coo_array((np.hypot(*steps.T)[kind], (source, others[kind, source])), shape=(len(own),) * 2)
        lengths, self._before = dijkstra(
            graph.tocsr(), directed=False, indices=self._numbers[start], limit=limit, return_predecessors=True
        )
        self.distances = np.full(walkable.shape, np.inf)
        self.distances[walkable] = lengths

    def towards(self, goal: Cell, most: float) -> Cell:
        """The last cell on the way there that is within `most`."""
        number = self._numbers[goal]
        while self.distances[tuple(self._cells[number])] > most:
            number = self._before[number]
        row, column = self._cells[number].tolist()
        return row, column

    def nearest(self, point: np.ndarray) -> Cell:
        """Of those that can be reached."""
        cells = np.argwhere(np.isfinite(self.distances))
        row, column = cells[np.square(cells - point).sum(axis=1).argmin()].tolist()
        return row, column
