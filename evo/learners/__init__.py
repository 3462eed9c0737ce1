"""One file per method, each an init/step pair, and the driver that runs them."""

from importlib import import_module
from importlib.util import find_spec

from evo.learners.protocol import Learner


def learner_class(method: str, package: str = __name__) -> type[Learner]:
    """Returns a method's class, imported on demand so that unused methods load no libraries."""
    module = import_module(f"{package}.{method.replace('-', '_')}")
    return getattr(module, method.title().replace("-", ""))  # type: ignore[no-any-return]


def extensive_form_class(method: str) -> type[Learner] | None:
    """Returns the class of a method's form for game trees, or None if it has none."""
    package = f"{__name__}.extensive_form"
    exists = find_spec(f"{package}.{method.replace('-', '_')}")
    return learner_class(method, package) if exists else None
