"""Topic-aware knowledge selection and grounded response generation."""

from typing import TYPE_CHECKING, Any

from targ_jax.data.types import Evidence, Factoid, Reply
from targ_jax.errors import TargError
from targ_jax.generation.endpoint import Endpoint

if TYPE_CHECKING:
    from targ_jax.api import Targ

__all__ = ["Endpoint", "Evidence", "Factoid", "Reply", "Targ", "TargError"]


def __getattr__(name: str) -> Any:
    """Imports JAX only when `Targ` is asked for, so that `targ_jax.pytorch` runs without it."""
    if name != "Targ":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from targ_jax.api import Targ

    return Targ
