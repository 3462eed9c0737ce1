"""Read the strategies that a user names: plain text, a named strategy, or either for one seat."""

from collections.abc import Sequence

from evo.analytic.catalogue import Named
from evo.inputs.loading import Loaded
from evo.tournament.entry import Entry
from strategies import shapes
from strategies.errors import InputError, quoted, unknown
from strategies.parse import action_name, parse
from strategies.text import to_text


def names(loaded: Loaded) -> Named:
    """The strategies that can be asked for by name."""

    def coin() -> tuple[str, ...]:
        return tuple(to_text(shapes.constant(s.layout), s.layout) for s in loaded.game.seats)

    def equilibrium() -> tuple[str, ...]:
        if (known := loaded.known()) is None or not known.strategies:
            raise InputError("this game has no known equilibrium: learn one with evo run")
        return known.strategies

    return {**loaded.named, "coin": coin, "equilibrium": equilibrium}


def split_seat(loaded: Loaded, text: str) -> tuple[int | None, str]:
    """The seat and the rest of `SEAT=TEXT`."""
    prefix, equals, rest = text.partition("=")
    return (seat_index(loaded, prefix), rest) if equals else (None, text)


def seat_index(loaded: Loaded, name: str) -> int:
    seats = [seat.name for seat in loaded.game.seats]
    for spelling in (str, str.lower):
        if spelling(name.strip()) in (spelt := list(map(spelling, seats))):
            return spelt.index(spelling(name.strip()))
    raise unknown("seat", name, seats)


def read_entry(loaded: Loaded, text: str, seat: int) -> Entry:
    text, layout, named = text.strip(), loaded.game.seats[seat].layout, names(loaded)
    actions = layout.domains[0].actions if layout.blind else ()
    if text in actions:
        text = f"choose:{action_name(layout.domains[0], actions.index(text))}"
    if text.lower() in named:
        texts = named[text.lower()]()
        if not (spelt := texts[seat % len(texts)]):
            raise InputError(
                f"{text} leaves seat {loaded.game.seats[seat].name} open: give it a strategy"
            )
        return Entry(spelt, parse(spelt, layout), text.lower())
    if text.lower().endswith((".csv", ".tsv")):
        raise InputError(f"{quoted(text)} is a file: enter a list of strategies with --roster")
    if text[:1].isalpha() and ":" not in text and text.lower() not in ("nan", "inf", "infinity"):
        raise InputError(
            f"{unknown('strategy', text, [*named, *actions])}, or write one like threshold:0.5"
        )
    return Entry(text, parse(text, layout))


def read_profile(loaded: Loaded, texts: Sequence[str]) -> list[Entry]:
    """One entry per seat: `SEAT=…` for that seat, the rest in order, a single one for them all."""
    seats, given = loaded.game.seats, [split_seat(loaded, text) for text in texts]
    chosen = {seat: text for seat, text in given if seat is not None}
    loose = [text for seat, text in given if seat is None]
    if len(chosen) + len(loose) < len(given):
        raise InputError(f"a seat has two strategies in {quoted(' '.join(texts))}: give it one")
    open_seats = [seat for seat in range(len(seats)) if seat not in chosen]
    if open_seats and not loose:
        name = seats[open_seats[0]].name
        raise InputError(f"seat {name} has no strategy: give it one, as in {name}=coin")
    if len(loose) != len(open_seats) and (len(loose) != 1 or not open_seats):
        raise InputError(
            f"{len(texts)} strategies do not fill the seats ({', '.join(s.name for s in seats)}): "
            "give one for each, or a single one for all"
        )
    chosen |= zip(open_seats, loose * len(open_seats), strict=False)
    entries = [read_entry(loaded, chosen[seat], seat) for seat in range(len(seats))]
    if loaded.game.symmetric:  # one object for equal strategies lets the work be shared
        entries = [next(e for e in entries if e.text == entry.text) for entry in entries]
    return entries
