"""Standings, rosters, and tables that are read and written."""

import re

import numpy as np
import pytest

import evo


def exact(game, *entrants, **options):
    return evo.round_robin(game, *entrants, payoffs="exact", **options)


def saved(folder, payoffs):
    np.savetxt(folder / "table.csv", payoffs, delimiter=",")
    return folder / "table.csv"


def cut(text):
    return float(text.removeprefix("threshold:"))


def test_mean_score_and_elo_crown_one_threshold_and_nash_averaging_another():
    table = exact("draw-or-stand", population=101)
    x, y = np.meshgrid(*[np.linspace(0, 1, 101)] * 2, indexing="ij")
    np.testing.assert_allclose(table.payoffs, 0.5 + (x - y) * (1 - np.maximum(x, y) - x * y) / 2)
    crowned = {
        measure: cut(max(table.standings, key=lambda s: getattr(s, measure)).strategy)
        for measure in ("score", "elo", "nash_weight", "alpha_rank")
    }
    assert crowned == {"score": 0.54, "elo": 0.54, "nash_weight": 0.62, "alpha_rank": 0.62}
    assert cut(table.standings[0].strategy) == 0.54
    assert "crown different strategies" in table.notes[0]


def test_top_keeps_the_best_of_each_seat_with_their_cells():
    whole, top = exact("le-her"), exact("le-her", top=2)
    best = [[s.strategy for s in whole.standings if s.seat == w][:2] for w in ("paul", "pierre")]
    assert [list(top.rows), list(top.columns)] == best
    cells = np.ix_(*([int(cut(text)) for text in side] for side in best))
    assert (top.payoffs == whole.payoffs[cells]).all()


def test_nash_weights_find_waldegraves_mixture_whatever_is_copied():
    for copies in ([], ["paul=7", "paul=7", "pierre=3", "pierre=3"]):
        weights = {}
        for s in exact("le-her", "paul=6", "paul=7", "pierre=7", "pierre=8", *copies).standings:
            weights[s.seat, s.strategy] = weights.get((s.seat, s.strategy), 0) + s.nash_weight
        assert weights["paul", "7"] == pytest.approx(3 / 8, abs=1e-6)
        assert weights["pierre", "8"] == pytest.approx(5 / 8, abs=1e-6)


def test_a_roster_names_its_entrants_and_its_table_reads_back_as_a_game(tmp_path):
    roster, out = tmp_path / "roster.csv", tmp_path / "out.csv"
    roster.write_text('name,strategy\nAda,golden\nBo,"mixed:0.3,0.7"\nCy,1/2\nDi,1/2\n')
    table = exact("draw-or-stand", roster=roster, csv=out)
    assert table.labels() == (("Ada", "Bo", "Cy", "Di"),) * 2
    back = evo.evaluate(out, "Ada", "Bo", rules={"symmetric": True})
    assert [seat.value for seat in back.seats] == [table.payoffs[0, 1], table.payoffs[1, 0]]
    assert evo.evaluate(out, "Ada").exploitability == 0


def test_a_table_with_repeated_entrants_reads_back(tmp_path):
    table = exact("draw-or-stand", 0.5, 0.5, "mixed:0.3,0.7", "table:1,0", csv=tmp_path / "t.csv")
    np.testing.assert_allclose(exact(tmp_path / "t.csv").payoffs, table.payoffs, atol=1e-15)


def test_every_bad_row_of_a_roster_is_named_at_once(tmp_path):
    (tmp_path / "roster.csv").write_text("name,strategy\nAda,0.5\nBo,1.5\nCy,\nDi,goldn\n")
    faults = r"row 3 \('Bo'\).*1\.5 is outside.*row 4.*no strategy.*row 5 \('Di'\).*'golden'"
    with pytest.raises(evo.InputError, match=rf"roster\.csv.*{faults}"):
        exact("draw-or-stand", roster=tmp_path / "roster.csv")


def test_notes_name_all_who_tie_and_any_who_entered_twice(tmp_path):
    (tmp_path / "roster.csv").write_text("Ada,golden\nBo,golden\nCy,0.5\nDi,0\nDi,1\n")
    assert exact("draw-or-stand", roster=tmp_path / "roster.csv").notes == (
        "The measures crown different strategies: Cy by mean score and Elo; "
        "Ada and Bo by Nash averaging and α-Rank.",
        "Di entered more than once, and every entry counts.",
    )


def test_a_lead_within_two_standard_errors_is_called_too_noisy():
    warned = []
    for seed in range(30):
        table = evo.round_robin("higher-lower", 0.4, 0.5, games=1000, independent=True, seed=seed)
        first, second = table.standings
        lead = (first.score - second.score) / np.hypot(first.score_stderr, second.score_stderr)
        if abs(lead - 2) > 0.4:  # the note's error is measured on the differences themselves
            assert any("too noisy" in note for note in table.notes) == (lead < 2)
            warned.append(lead)
    assert any(0.8 < lead < 1.6 for lead in warned)
    assert not evo.round_robin("higher-lower", 0.1, 0.5, games=1000).notes


def test_arbitrary_entrants_change_action_at_a_whole_card():
    @evo.game(seats=["solo"], deal=[evo.Die(6)])
    def pick(deal, ask):
        return ask("solo", "pick", [1, 2, 3], sees=deal[0]) * deal[0]

    for text in exact(pick, population=12).rows[3:]:
        assert re.fullmatch(r"choose:(\d) until [1-5] then (?!\1)\d", text)


DEGENERATE = [[0, -1, 1, 1], [1, 0, -1, -1], [-1, 1, 0, -1], [-1, 1, 1, 0]]
STEEP = [[113, 65, 112], [141, 93, -56], [120, 73, -76]]
WIDE = [[3, -1, 0], [-2, 4, 1]]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e6, 0), (1e-6, 0), (1, 1000)])
@pytest.mark.parametrize(
    ("payoffs", "value", "mixture"),
    [
        (DEGENERATE, 0, [1 / 3, 1 / 3, 0, 1 / 3]),
        (STEEP, 502 / 7, [149 / 196, 47 / 196, 0]),
        (WIDE, 1 / 2, [1 / 2, 1 / 2]),
        (-np.transpose(WIDE), -1 / 2, [1 / 6, 0, 5 / 6]),
    ],
)
def test_awkward_tables_have_their_equilibria(tmp_path, payoffs, value, mixture, scale, shift):
    found = evo.evaluate(saved(tmp_path, np.array(payoffs) * scale + shift), "equilibrium")
    assert found.seats[0].value == pytest.approx(value * scale + shift, abs=1e-10 * scale)
    assert found.seats[0].probabilities == pytest.approx(mixture, abs=1e-9)
    assert found.exploitability <= 1e-10 * scale


def test_a_table_of_zeros_has_an_answer(tmp_path):
    file = saved(tmp_path, np.zeros((2, 3)))
    assert evo.evaluate(file, "equilibrium").exploitability == 0
    weights = [standing.nash_weight for standing in exact(file).standings]
    assert weights == pytest.approx([1 / 2] * 2 + [1 / 3] * 3)


def test_a_dominant_strategy_gets_all_the_weight(tmp_path):
    best, *_ = exact(saved(tmp_path, [[1, 0, 0], [2, 1, 3]])).standings
    assert (best.score, best.nash_weight) == (2, pytest.approx(1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"population": 0}, "population"),
        ({"population": 10**6}, "at most|from 1 to"),
        ({"games": 0}, "games"),
        ({"payoffs": "exact", "independent": True}, "drop one"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(evo.InputError, match=message):
        evo.round_robin("draw-or-stand", **options)


@pytest.mark.parametrize("symmetric", [True, False])
def test_alpha_sets_the_strength_of_selection(tmp_path, symmetric):
    file, rules = saved(tmp_path, [[0, 1], [-1, 0]]), {"symmetric": symmetric}
    weights = [
        evo.round_robin(file, rules=rules, alpha=alpha).standings[0].alpha_rank
        for alpha in (0, 0.01, 1e4, None)
    ]
    # Two strategies trade places at odds of exp((m − 1)·α·Δ), and a symmetric Δ counts both ways.
    moderate = 1 / (1 + np.exp(-49 * 0.01 * (1 + symmetric)))
    assert weights == pytest.approx([0.5, moderate, 1, 1])
