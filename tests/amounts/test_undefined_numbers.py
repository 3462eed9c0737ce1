"""A NaN or an infinite payoff that play meets is named, and never stands in an answer."""

import jax.numpy as jnp
import numpy as np
import pytest

import evo
from evo import Between, Uniform, game


def contest(share):
    """Two seats spend effort on a prize of 1, of which the first wins this `share`."""

    @game(seats=["north", "south"])
    def rules(deal, ask):
        north, south = (ask(seat, "effort", Between(0, 1)) for seat in ("north", "south"))
        won = share(north, south)
        return won - north, 1 - won - south

    return rules


TULLOCK = contest(lambda x, y: x / (x + y))
NAMED = "works out NaN when north's effort is 0 and south's effort is 0"


@pytest.mark.parametrize(
    "call",
    [
        lambda: evo.evaluate(TULLOCK, "0"),
        lambda: evo.evaluate(TULLOCK, "0..0..0.5"),
        lambda: evo.evaluate(TULLOCK, "0", payoffs="sampled", games=256),
        lambda: evo.round_robin(TULLOCK, "0.5", "0", games=64),
    ],
)
def test_strategies_that_lead_to_a_nan_are_refused(call):
    with pytest.raises(evo.InputError, match=NAMED):
        call()


def test_the_payoff_function_gives_no_number_for_a_nan():
    payoff = evo.payoff_function(TULLOCK, games=64)
    assert payoff(0.25, 0.75) == pytest.approx([0, 0], abs=1e-6)
    with pytest.raises(evo.InputError, match="NaN"):
        payoff(0.0, 0.0)


def test_a_comparison_does_not_hide_a_nan():
    with pytest.raises(evo.InputError, match=NAMED):
        evo.evaluate(contest(lambda x, y: 1 if x / (x + y) > 0.5 else 0), "0")


def test_an_infinite_payoff_is_named():
    @game(seats=["saver"])
    def savings(deal, ask):
        spent = ask("saver", "spending", Between(0, 1))
        return jnp.log(spent) + jnp.log(1 - spent)

    with pytest.raises(evo.InputError, match="works out -inf when saver's spending is 1"):
        evo.evaluate(savings, "1")
    assert evo.evaluate(savings, "0.2").exploitability == pytest.approx(np.log(25 / 16), abs=1e-4)


def test_a_nan_on_a_few_cards_is_found():
    @game(seats=["only"], deal=[Uniform()])
    def ratio(deal, ask):
        size = ask("only", "size", Between(0, 1), sees=deal[0])
        return size / jnp.sqrt(size)

    with pytest.raises(evo.InputError, match="NaN when only's size is 0"):
        evo.evaluate(ratio, "curve:1@0,1@0.4,0@0.4,0@0.400001,1@0.400001,1@1")


@pytest.mark.slow
def test_a_nan_that_play_avoids_gets_a_warning(caplog):
    found = evo.evaluate(contest(lambda x, y: x / (x + y)), "0.25")
    assert found.seats[0].value == pytest.approx(0.25)
    assert found.exploitability_interval[1] < 1e-4
    assert NAMED in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize(
    "share",
    [
        lambda x, y: 0.5 if x + y == 0 else x / (x + y),
        lambda x, y: jnp.where(x + y > 0, x / (x + y), 0.5),
    ],
)
def test_a_nan_that_the_rules_handle_is_no_fault(share, caplog):
    found = evo.evaluate(contest(share), "0")
    assert [seat.value for seat in found.seats] == pytest.approx([0.5, 0.5])
    assert found.exploitability == pytest.approx(0.5, abs=1e-4)
    assert "NaN" not in caplog.text
