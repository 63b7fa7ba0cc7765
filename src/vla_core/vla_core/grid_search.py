"""Grid search: shortest paths on an 8-connected occupancy grid, by Dijkstra's algorithm."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

Cell = tuple[int, int]

NEIGHBOUR_STEPS = np.array([(1, 0), (0, 1), (1, 1), (1, -1)])  # half of the eight, because the graph is undirected


class GridSearch:
    """The shortest paths from one cell. `distances` are in cells, and infinite where there is no path."""

    def __init__(self, walkable: np.ndarray, start: Cell, limit: float = np.inf) -> None:
        self._cells = np.argwhere(walkable)
        count = len(self._cells)
        # Each walkable cell's node, and -1 elsewhere. The spare row and column are also what the index -1 reads.
        self._nodes = np.full(np.add(walkable.shape, 1), -1, np.int32)
        self._nodes[tuple(self._cells.T)] = np.arange(count)
        rows, columns = (self._cells + NEIGHBOUR_STEPS[:, None]).transpose(2, 0, 1)
        neighbours = self._nodes[rows, columns]
        steps, sources = np.nonzero(neighbours >= 0)
        edge_lengths = np.hypot(*NEIGHBOUR_STEPS.T)[steps]
        graph = coo_array((edge_lengths, (sources, neighbours[steps, sources])), shape=(count, count))
        lengths, self._predecessors = dijkstra(
            graph.tocsr(), directed=False, indices=self._nodes[start], limit=limit, return_predecessors=True
        )
        self.distances = np.full(walkable.shape, np.inf)
        self.distances[walkable] = lengths

    def towards(self, goal: Cell, max_distance: float) -> Cell:
        """The last cell on the path to the goal that is within `max_distance` of the start."""
        node = self._nodes[goal]
        while self.distances[tuple(self._cells[node])] > max_distance:
            node = self._predecessors[node]
        row, column = self._cells[node].tolist()
        return row, column

    def nearest(self, point: np.ndarray) -> Cell:
        """The reachable cell that is nearest to a point, in a straight line."""
        cells = np.argwhere(np.isfinite(self.distances))
        row, column = cells[np.square(cells - point).sum(axis=1).argmin()].tolist()
        return row, column
