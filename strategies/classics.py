"""Well-known strategies for a repeated game. The first action is taken to be cooperation."""

from itertools import product

from strategies.domain import Domain

_TWO_ACTIONS = {
    "tit-for-tat": "memory:1,0,1,0,1",  # Rapoport, in Axelrod (1980)
    "always-cooperate": "memory:1,1,1,1,1",
    "always-defect": "memory:0,0,0,0,0",
    "grim": "machine:1:1/2,0:2/2",  # Friedman (1971)
    "win-stay-lose-shift": "memory:1,0,0,1,1",  # Nowak and Sigmund (1993)
    "generous-tit-for-tat": "memory:1,1/3,1,1/3,1",  # Nowak and Sigmund (1992)
    "suspicious-tit-for-tat": "memory:1,0,1,0,0",  # Boyd and Lorberbaum (1987)
    "tit-for-two-tats": "machine:1:1/2,1:1/3,0:1/3",  # Axelrod (1984)
    "two-tits-for-tat": "machine:1:1/2,0:3/2,0:1/2",  # Axelrod (1984)
    "firm-but-fair": "memory:1,0,1,2/3,1",  # Frean (1994)
    "joss": "memory:0.9,0,0.9,0,1",  # Joss, in Axelrod (1980)
    "extort-2": "memory:8/9,1/2,1/3,0,1",  # Stewart and Plotkin (2012)
    "zd-gtft-2": "memory:1,1/8,1,1/4,1",  # Stewart and Plotkin (2012)
    "alternator": "memory:0,0,1,1,1",  # Axelrod (1984)
    "random": "memory:1/2,1/2,1/2,1/2,1/2",  # Axelrod (1980)
}


def classics(domain: Domain) -> dict[str, str]:
    """Each one's text, by name. Among more actions, tit-for-tat still copies the other's last."""
    ours, theirs = len(domain.actions), len(domain.replies)
    if ours == theirs == 2:
        return _TWO_ACTIONS
    copies = "".join(f"#{reply + 1}," for _, reply in product(range(ours), range(theirs)))
    return {"tit-for-tat": f"memory:{copies}#1"} if ours == theirs else {}
