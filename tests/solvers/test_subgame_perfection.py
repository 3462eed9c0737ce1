"""The default answer is an equilibrium of every subgame, whether or not play reaches it.

The oracles here work on plain nested tuples, and share no code with the engine.
"""

import math
import random
from fractions import Fraction
from itertools import count, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import evo
from evo import Deck, Die, Uniform, game
from evo.engines.equilibrium import is_subgame_perfect, solve
from evo.inputs.loading import load
from evo.strategies.text.parse import parse


class Stage(NamedTuple):
    """The `movers` choose at once, and all then see what they chose. With none, a die is rolled."""

    name: str
    movers: tuple[str, ...]
    width: int
    after: dict


def random_tree(rng, seats, depth, *, together, zero_sum=False, payoff=None, names=None):
    names, payoff = names or count(), payoff or (lambda: rng.randint(-999, 999))
    if depth == 0:
        payoffs = [payoff() for _ in seats]
        return [payoffs[0], -payoffs[0]] if zero_sum else payoffs
    movers = tuple(
        rng.sample(seats, rng.choice([0, 1, 1, together, together] if depth < 3 else [1]))
    )
    width = 2 if len(movers) > 1 else rng.randint(2, 3)
    options = {"together": together, "zero_sum": zero_sum, "payoff": payoff, "names": names}
    after = {
        outcome: random_tree(rng, seats, depth - 1 if rng.random() < 0.85 else 0, **options)
        for outcome in product(range(width), repeat=len(movers) or 1)
    }
    return Stage(f"stage{next(names)}", movers, width, after)


def as_game(tree, seats, *, uniform=False):
    def roll(deal, faces):
        return int(deal(Uniform(0, faces))) if uniform else deal(Die(faces)) - 1

    @game(seats=seats)
    def rules(deal, ask):
        here = tree
        while isinstance(here, Stage):
            chosen = tuple(ask(seat, here.name, range(here.width)) for seat in here.movers)
            here = here.after[chosen or (roll(deal, here.width),)]
        return here

    return load(rules).game


def solved(played):
    """The chances of the actions, by seat and stage."""
    profile = played.seated(solve(played))
    assert is_subgame_perfect(played, profile, 1e-9) is True
    return {
        (me.name, decision.name): own.heights[d, 0, : len(decision.domain.actions)].tolist()
        for me, own in zip(played.seats, profile, strict=True)
        for d, decision in enumerate(me.decisions)
    }


def backward_induction(tree, seats, choices):
    """The exact payoffs. `choices` gets the first best action of each stage, and the outcomes."""
    if not isinstance(tree, Stage):
        return tuple(map(Fraction, tree))
    each = [backward_induction(later, seats, choices) for later in tree.after.values()]
    if not tree.movers:
        return tuple(sum(own) / len(each) for own in zip(*each, strict=True))
    best = max(each, key=lambda payoffs: payoffs[seats.index(tree.movers[0])])
    choices[tree.movers[0], tree.name] = each.index(best)
    return best


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(60))
def test_with_nothing_hidden_every_decision_is_backward_inductions(seed):
    """Small payoffs make ties, which go to the first action. Some dice are uniform numbers."""
    rng, seats = random.Random(seed), ["a", "b", "c"][: 2 + seed % 2]
    payoff = (lambda: rng.randint(0, 3)) if seed % 3 == 0 else None
    tree = random_tree(rng, seats, 4, together=1, zero_sum=seed % 10 == 2, payoff=payoff)
    backward_induction(tree, seats, choices := {})
    found = solved(as_game(tree, seats, uniform=seed % 5 == 4))
    assert {place: found[place].index(1) for place in choices} == choices


def value_and_regret(tree, seats, chances):
    """The payoffs, and the most that one seat gains in any stage by changing its action there."""
    if not isinstance(tree, Stage):
        return np.array(tree, float), 0.0
    later = {key: value_and_regret(x, seats, chances) for key, x in tree.after.items()}
    mixes = [chances[seat, tree.name] for seat in tree.movers] or [[1 / tree.width] * tree.width]

    def expected(mixes):
        return sum(
            math.prod(mix[action] for mix, action in zip(mixes, key, strict=True)) * value
            for key, (value, _) in later.items()
        )

    gains = [
        (expected([*mixes[:k], sure, *mixes[k + 1 :]]) - expected(mixes))[seats.index(seat)]
        for k, seat in enumerate(tree.movers)
        for sure in np.eye(tree.width)
    ]
    return expected(mixes), max([*gains, *(regret for _, regret in later.values())])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(30))
def test_with_simultaneous_moves_every_stage_is_in_equilibrium(seed):
    rng, seats = random.Random(seed), ["a", "b", "c"][: 2 + seed % 2]
    together = len(seats) if seed % 4 == 1 else 2
    tree = random_tree(rng, seats, 3, together=together, zero_sum=seed % 6 == 0)
    chances = solved(as_game(tree, seats, uniform=seed % 5 == 4))
    assert value_and_regret(tree, seats, chances)[1] < 1e-8


@game(seats=["eldest", "middle", "youngest"])
def pirates(deal, ask, *, open_vote=True):
    """Half the votes carry a division of 5 coins. The proposer of one that fails is drowned."""
    shares = [x for x in product(range(6), repeat=3) if sum(x) == 5]
    division = ask("eldest", "divide", shares)
    middle = ask("middle", "vote", ["against", "for"], knows=division)
    youngest = ask("youngest", "vote", ["against", "for"], knows=(division, open_vote and middle))
    if "for" in (middle, youngest):
        return division
    kept = ask("middle", "keep", range(6), knows=division)
    return -10, kept, 5 - kept


@game(seats=["first", "second"])
def shrinking_pie(deal, ask):
    """Ten coins, and five once an offer has been refused. A refusal costs a tenth."""
    offer = ask("first", "offer", range(11))
    if ask("second", "answer", ["no", "yes"], sees=offer) == "yes":
        return 10 - offer, offer
    counter = ask("second", "counter", range(6), sees=offer)
    if ask("first", "answer", ["no", "yes"], sees=counter) == "yes":
        return counter, 4.9 - counter
    return -0.1, -0.1


@game(seats=["entrant", "incumbent"])
def entry(deal, ask):
    if ask("entrant", "enter", ["out", "in"]) == "out":
        return 0, 5
    return (-1, -1) if ask("incumbent", "answer", ["fight", "share"]) == "fight" else (2, 2)


@game(seats=["entrant", "incumbent"], deal=[Uniform(0, 4)])
def entry_by_demand(deal, ask):
    """Both see the demand d. Fighting pays the incumbent 1, so it shares if d > 1."""
    (demand,) = deal
    if ask("entrant", "enter", ["out", "in"], sees=demand) == "out":
        return 0, 5
    if ask("incumbent", "answer", ["fight", "share"], sees=demand) == "fight":
        return -1, 1
    return demand - 2, demand


@game(seats=["A", "B", "C"], recall=False)
def truel(deal, ask):
    """B never misses, so C is dead or alone with one other by the time that it shoots."""
    aim, alive = {"A": 0.3, "B": 1.0, "C": 0.5}, ["A", "B", "C"]
    while len(alive) > 1:
        for me in "ABC":
            if me in alive and len(alive) > 1:
                targets = [x for x in alive if x != me] + ["air"] * (me == "A" and len(alive) == 3)
                target = ask(me, "shoot", targets, knows=tuple(alive))
                if target != "air" and deal(Uniform()) < aim[me]:
                    alive.remove(target)
    return [seat in alive for seat in "ABC"]


@game(seats=["dictator", "recipient"])
def dictator(deal, ask):
    given = ask("dictator", "give", range(1, 4))
    return 10 - given, given


@pytest.mark.parametrize(
    ("rules", "settings", "values"),
    [
        (pirates, {}, [4, 0, 1]),
        (pirates, {"open_vote": False}, [4, 0, 1]),
        (shrinking_pie, {}, [5, 5]),
        (entry, {}, [2, 2]),
        (entry_by_demand, {}, [1 / 2, 4]),
        (truel, {}, [0.3, 0.7, 0]),
        (dictator, {}, [9, 1]),
    ],
)
def test_textbook_games(rules, settings, values):
    run = evo.run(rules, rules=settings)
    assert [seat.value for seat in run.seats] == pytest.approx(values, abs=1e-12)
    assert (run.status, run.certificate, run.subgame_perfect) == ("converged", "exact", True)


def test_a_public_card_is_answered_rightly_off_the_path():
    entrant, incumbent = evo.run(entry_by_demand).seats
    assert (*entrant.thresholds, *incumbent.thresholds) == pytest.approx((2, 1), abs=1e-12)


def test_a_seat_with_no_choice_is_paid_and_needs_no_strategy():
    assert evo.run(truel).seats[0].words == ("A always chooses air.",)
    assert evo.run(dictator).seats[1].words == ("Recipient has no choice to make.",)
    assert [seat.value for seat in evo.evaluate(dictator, "choose:2").seats] == [8, 2]


def test_a_game_in_which_every_choice_is_forced_has_a_value():
    @game(seats=["only"], deal=[Die(6)])
    def forced(deal, ask):
        return deal[0] * ask("only", "stake", [2])

    assert evo.run(forced).seats[0].value == pytest.approx(7)


def test_a_symmetric_game_played_twice_is_in_equilibrium_after_every_first_round():
    """Hawk and dove, with a prize that grows by 1 for each hawk of the first round."""

    @game(seats=["a", "b"], symmetric=True)
    def twice(deal, ask):
        totals, seen, prize = [0, 0], (), 2
        for _ in range(2):
            hawks = [
                ask(seat, "hawk", [0, 1], knows=seen[::way])
                for seat, way in zip("ab", (1, -1), strict=True)
            ]
            for me, (mine, yours) in enumerate((hawks, hawks[::-1])):
                totals[me] += [[prize / 2, 0], [prize, (prize - 8) / 2]][mine][yours]
            seen, prize = tuple(hawks), prize + sum(hawks)
        return totals

    played = load(twice).game
    (strategy,) = solve(played)
    assert is_subgame_perfect(played, (strategy, strategy), 1e-9)
    hawk = {x.knows: strategy.heights[d, 0, 1] for d, x in enumerate(played.seats[0].decisions)}
    assert (hawk["0", "0"], hawk["1", "1"]) == pytest.approx((2 / 8, 4 / 8))


@pytest.mark.parametrize("zero_sum", [True, False])
def test_a_decision_that_is_never_reached_gets_the_best_play(zero_sum):
    """Raising is a blunder, and no subgame follows it. The reply still calls with the best card."""

    @game(seats=["first", "second"], deal=[Deck(3, draws=2)])
    def blunder(deal, ask):
        mine, yours = deal
        if ask("first", "open", ["check", "raise"], sees=mine) == "check":
            won = 1 if mine > yours else -1
        elif ask("second", "reply", ["fold", "call"], sees=yours) == "fold":
            won = 1 - 10
        else:
            won = (4 if mine > yours else -4) - 10
        return won, -won if zero_sum else 1 - won + (won < -5)

    played = load(blunder).game
    first, second = solve(played)
    assert first.heights[0, :, 0].tolist() == [1, 1, 1]
    assert second.heights[0, :, 1].tolist() == [0, 1, 1]


def test_play_off_the_path_stays_a_deterrent_where_the_equilibrium_needs_one():
    """Against an even tremble the guard would watch the left door, and the thief use the right."""

    @game(seats=["thief", "guard"])
    def doors(deal, ask):
        door = ask("thief", "door", ["home", "left", "right"])
        if door == "home":
            return 0, 0
        watched = ask("guard", "watch", ["left", "right"])
        won = {"left": -9, "right": -2}[door] if door == watched else 1
        return won, -won

    run = evo.run(doors, method="solver")
    assert (run.status, run.seats[0].value) == ("converged", 0)
    assert 0.1 - 1e-9 <= run.seats[1].probabilities[0] <= 2 / 3 + 1e-9


@pytest.mark.parametrize("rules", [entry, entry_by_demand])
def test_an_empty_threat_is_found_out(rules):
    played = load(rules).game
    texts = zip(("choose:out", "choose:fight"), played.seats, strict=True)
    profile = tuple(parse(text, me.layout) for text, me in texts)
    assert is_subgame_perfect(played, profile, 1e-9) is False


def test_an_answer_that_is_only_a_nash_equilibrium_comes_with_a_warning(cli):
    Path("entry.py").write_text(
        "from evo import game\n"
        "@game(seats=['entrant', 'incumbent'])\n"
        "def entry(deal, ask):\n"
        "    if ask('entrant', 'enter', ['out', 'in']) == 'out':\n"
        "        return 0, 5\n"
        "    answer = ask('incumbent', 'answer', ['fight', 'share'])\n"
        "    return (-9, 1) if answer == 'fight' else (1, 2)\n"
    )
    learned = cli("run entry.py --method regret --init choose:out --init choose:fight --out nash")
    assert "only a Nash equilibrium" in " ".join(learned.out.split()), learned
    assert "only a Nash equilibrium" in Path(evo.write_report("nash")).read_text(encoding="utf-8")
    assert cli("run entry.py --json").json["subgame_perfect"] is True
    assert "subgame_perfect" not in cli("run table.csv --json").json


def test_the_words_cover_play_that_never_happens():
    @game(seats=["a", "b"], deal=[Die(4)])
    def rules(deal, ask):
        if ask("a", "go", ["out", "in"], sees=deal[0]) == "out":
            return 1, 0
        if ask("b", "reply", ["reject", "accept"], sees=deal[0]) == "accept":
            return 2, 2.5 - deal[0]
        return (0, 0) if ask("a", "last", ["sulk", "leave"]) == "leave" else (-1, 0)

    a, b = evo.run(rules, out=None).seats
    assert a.words[1] == "A never has to decide “last after in”, but would leave."
    assert "reject" in b.words[0]
    assert "always" not in b.words[0]


def test_the_words_say_when_play_that_never_happens_is_unchecked():
    @game(seats=["a", "b"])
    def rules(deal, ask):
        if ask("a", "enter", ["out", "in"]) == "out":
            return 5, -5
        mine, yours = deal(Uniform()), deal(Uniform())
        stake = ask("a", "stake", [1, 2], sees=mine)
        if stake == 2 and ask("b", "answer", ["fold", "call"], sees=yours) == "fold":
            return 1, -1
        return (stake, -stake) if mine > yours else (-stake, stake)

    run = evo.run(rules, out=None)
    assert run.subgame_perfect is None
    assert run.seats[1].words[0].endswith("That was not checked to be its best play there.")
