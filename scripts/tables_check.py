"""Try the solvers on random tables: scripts/tables_check.py [COUNT]

COUNT tables for two, up to 30 × 30, are run with default options, and each answer is put to a best
response that shares no code with the engine. A fifth as many, up to 8 × 8, have their equilibria
listed beside QuantEcon's, and as many again have three to five players. Needs scripts/setup bench.
"""

import sys
from collections.abc import Iterator
from itertools import combinations

import numpy as np

import evo


def random_table(seed: int, most: int, players: int = 2) -> np.ndarray:
    """(players, *actions). Five kinds in eight have ties, copies or a low rank."""
    rng = np.random.default_rng(seed)
    shape = (players, *rng.integers(1 + (players > 2), most + 1, players))
    normal = rng.normal(size=shape)
    match seed % 8:
        case 0:
            return normal
        case 1:  # nearly opposed, so that few have a pure equilibrium
            return normal - 0.9 * normal.mean(axis=0)
        case 2:
            return (normal - 0.9 * normal.mean(axis=0)) * 10.0 ** rng.integers(-9, 10)
        case 3:
            return rng.integers(0, 2, shape).astype(float)
        case 4:
            return (3 * (normal - 0.95 * normal.mean(axis=0))).round()
        case 5:
            copies = np.ix_(range(players), *(rng.integers(0, n, n) for n in shape[1:]))
            return (20 * (normal - 0.9 * normal.mean(axis=0))).round()[copies]
        case 6:  # each cell is a win for one player, or for none
            return np.moveaxis(np.eye(players + 1)[rng.integers(0, players + 1, shape[1:])], -1, 0)[
                1:
            ]
    sums = np.indices(shape[1:]).sum(axis=0)
    return np.array([(sums * rng.integers(1, 4) + n) % 3 for n in range(players)], float)


def regret(payoffs: np.ndarray, chances: list[np.ndarray]) -> float:
    """The most that a player gains by a pure deviation, as a share of its payoffs' range."""
    worst = 0.0
    for seat, table in enumerate(payoffs):
        worth = table
        for other in reversed(range(len(chances))):
            if other != seat:
                worth = np.tensordot(worth, chances[other], (other, 0))
        worst = max(worst, (worth.max() - worth @ chances[seat]) / (np.ptp(table) or 1))
    legal = all(x.min() >= 0 and abs(x.sum() - 1) < 1e-12 for x in chances)
    return worst if legal else np.inf


def solved(payoffs: np.ndarray) -> float:
    run = evo.run(payoffs)
    chances = [np.array(seat.probabilities) for seat in run.seats]
    return regret(payoffs, chances) if run.status == "converged" else np.inf


def listed(payoffs: np.ndarray) -> set[tuple[float, ...]]:
    found = evo.run(payoffs, all=True).equilibria
    return {_rounded(*(seat.probabilities for seat in one.seats)) for one in found}


def by_brute_force(payoffs: np.ndarray) -> set[tuple[float, ...]]:
    """Every basis of both polytopes is tried, which ties do not upset."""
    ours, theirs = (1 + (x - x.min()) / (np.ptp(x) or 1) for x in payoffs)
    columns = list(_vertices(ours))
    return {
        _rounded(x / x.sum(), y / y.sum())
        for x, column_slack in _vertices(theirs.T)
        for y, row_slack in columns
        if x @ row_slack + y @ column_slack < 1e-9
    }


def _vertices(matrix: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    seen = set()
    for size in range(1, min(matrix.shape) + 1):
        for used in map(list, combinations(range(matrix.shape[1]), size)):
            tight = np.array(list(combinations(range(len(matrix)), size)))
            blocks = matrix[:, used][tight]
            blocks = blocks[np.linalg.matrix_rank(blocks) == size]
            points = np.zeros((len(blocks), matrix.shape[1]))
            points[:, used] = np.linalg.solve(blocks, np.ones(size))
            for point, slack in zip(points, 1 - points @ matrix.T, strict=True):
                if min(point.min(), slack.min()) > -1e-10 and _rounded(point) not in seen:
                    seen.add(_rounded(point))
                    yield point, slack


def by_quantecon(payoffs: np.ndarray) -> set[tuple[float, ...]]:
    from quantecon.game_theory import NormalFormGame, support_enumeration

    game = NormalFormGame(np.moveaxis(payoffs, 0, -1))
    return {_rounded(*pair) for pair in support_enumeration(game)}


def _rounded(*chances) -> tuple[float, ...]:
    return tuple((np.concatenate(chances) + 1.2345e-9).round(7).tolist())


def main(count: int = 1000) -> int:
    two = [solved(random_table(seed, 30)) for seed in range(count)]
    print(f"{count} tables for two: the worst regret is {max(two):.1e}", flush=True)
    # QuantEcon's enumerations are for tables without ties.
    plain = [random_table(8 * seed + seed % 2, 8) for seed in range(count // 5)]
    tied = [random_table(8 * seed + 3 + seed % 5, 8) for seed in range(count // 5)]
    agree = [sum(listed(x) == by_quantecon(x) for x in plain)]
    agree.append(sum(listed(x) == by_brute_force(x) for x in tied))
    print(f"of {count // 5}, --all agrees with QuantEcon on {agree[0]}; with ties, ", end="")
    print(f"with a search of every basis on {agree[1]}", flush=True)
    many = [
        solved(random_table(seed, 7 - seed % 3 * 2, 3 + seed % 3)) for seed in range(count // 5)
    ]
    print(f"{count // 5} tables for 3 to 5: the worst regret is {max(many):.1e}")
    return int(max(two + many) > 1e-9 or min(agree) < count // 5)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
