"""Games for `rules.py` and `states.py`: draw-or-stand in two styles, and some that are refused."""

import jax.numpy as jnp

from evo import Die, Next, Uniform, game


def seats(players):
    return [f"player {n + 1}" for n in range(players)]


@game(seats=seats, symmetric=True)
def plain(deal, ask, *, players=2):
    finals = []
    for seat in seats(players):
        held = deal(Uniform())
        if ask(seat, "draw", ["redraw", "stand"], sees=held) == "redraw":
            held = deal(Uniform())
        finals.append(held)
    return [final == max(finals) for final in finals]


@game(seats=seats, deal=lambda players: [Uniform()] * 2 * players, symmetric=True)
def in_jax(deal, ask, *, players=2):
    finals = []
    for seat, held, fresh in zip(seats(players), deal[::2], deal[1::2], strict=True):
        finals.append(
            fresh if ask(seat, "draw", ["redraw", "stand"], sees=held) == "redraw" else held
        )
    return jnp.stack(finals) == jnp.stack(finals).max()


@game(seats=seats(2), recall=False)
def pig(deal, ask):
    scores, turn, pot = [0, 0], 0, 0
    while scores[turn] + pot < 100:
        roll = deal(Die(6))
        pot = 0 if roll == 1 else pot + roll
        if roll == 1 or ask(seats(2)[turn], "go", ["roll", "hold"], sees=(pot, *scores)) == "hold":
            scores[turn], turn, pot = scores[turn] + pot, 1 - turn, 0
    return 1 - turn, turn


@game(seats=seats(1))
def coins(deal, ask):
    heads = sum(1 for _ in range(100) if deal(Die(2)) == 1)
    return (heads > 50) == ask("player 1", "many", [True, False])


@game(seats=seats(1))
def endless(deal, ask):
    while True:
        pass


def goes_on(ask):
    return ask("player 1", "go", ["on", "stop"]) == "on"


@game(seats=seats(1), start=())
def unhashable(deal, ask, moves):
    return Next([*moves, 1]) if goes_on(ask) else 0


@game(seats=seats(1), start=0)
def growing_count(deal, ask, points):
    return Next(points + deal(Die(6))) if goes_on(ask) else points


@game(seats=seats(1), start=())
def growing_history(deal, ask, moves):
    return Next((*moves, goes_on(ask)))


HISTORY = []


@game(seats=seats(1), start=0)
def remembering(deal, ask, points):
    HISTORY.append(goes_on(ask))
    return Next(points + 1) if points < 9 else sum(HISTORY)


@game(seats=seats(1), start=0)
def endless_wage(deal, ask, day):
    return Next((day + 1) % 7, 1) if goes_on(ask) else 0
