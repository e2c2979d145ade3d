"""`module:attr` references."""

from importlib import import_module
from types import ModuleType
from typing import Any

from harness.registry.errors import RegistryError, describe, suggest


def load_reference(reference: str) -> Any:
    """The object that `package.module:attr.sub` names."""
    module, _, path = reference.partition(":") if isinstance(reference, str) else ("", "", "")
    if not module or not all(part.isidentifier() for part in path.split(".")):
        raise RegistryError(f"{reference!r} is not a reference of the form 'module:attr'")
    found: Any = load_module(module, reference)
    owner = module
    for part in path.split("."):
        try:
            found = getattr(found, part)
        except AttributeError as error:
            near = suggest(part, (name for name in dir(found) if not name.startswith("__")))
            raise RegistryError(f"cannot load {reference!r}: {owner} has no attribute {part!r}.{near}") from error
        except Exception as error:  # A lazy module imports on attribute access.
            raise RegistryError(f"cannot load {reference!r}: {owner}.{part} raised {describe(error)}") from error
        owner = f"{owner}.{part}"
    return found


def load_module(module: str, reference: str) -> ModuleType:
    """Tells a module that is missing from one that fails while it is imported."""
    if not all(module.split(".")) or "/" in module or "\\" in module:
        raise RegistryError(f"cannot load {reference!r}: {module!r} is not a module name, such as 'package.module'")
    try:
        return import_module(module)
    except (Exception, SystemExit) as error:  # A script without a main guard may exit.
        if isinstance(error, ModuleNotFoundError) and f"{module}.".startswith(f"{error.name}."):
            hint = "Leave out '.py'." if module.endswith(".py") else "Install it, or put its folder on PYTHONPATH."
            cause = f"there is no module named {error.name!r}. {hint}"
        else:
            cause = f"importing {module} raised {describe(error)}"
        raise RegistryError(f"cannot load {reference!r}: {cause}") from error
