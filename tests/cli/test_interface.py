"""The public names, signatures, flags and JSON keys are pinned in interface.txt.

After a deliberate change, rewrite it: python tests/cli/test_interface.py
"""

import dataclasses
import inspect
from pathlib import Path

import typer

import evo
from evo import results
from evo.cli.commands import app

PINNED = Path(__file__).with_name("interface.txt")


def signature(function) -> str:
    """Without annotations, whose spelling varies between versions of Python."""
    found = inspect.signature(function)
    bare = [parameter.replace(annotation=found.empty) for parameter in found.parameters.values()]
    return str(found.replace(parameters=bare, return_annotation=found.empty))


def interface() -> list[str]:
    lines = ["# Python"]
    for name in evo.__all__:
        thing = getattr(evo, name)
        made_by_users = thing is not evo.InputError and thing.__module__ != results.__name__
        lines.append(name + (signature(thing) if made_by_users else ""))
    lines.append("# Commands")
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        arguments = [p.name.upper() for p in command.params if p.param_type_name == "argument"]
        flags = sorted(p.opts[0] for p in command.params if p.param_type_name == "option")
        lines.append(" ".join(["evo", name, *arguments, *flags]))
    lines.append("# JSON keys; those with ? appear only where they apply")
    for name, kind in inspect.getmembers(results, dataclasses.is_dataclass):
        if kind.__module__ != results.__name__:
            continue
        keys = (f.name + "?" * ("optional" in f.metadata) for f in dataclasses.fields(kind))
        lines.append(f"{name}: {' '.join(keys)}")
    return lines


def test_the_interface_is_as_pinned():
    assert interface() == PINNED.read_text().splitlines()


if __name__ == "__main__":
    PINNED.write_text("\n".join([*interface(), ""]))
