"""Takes credentials out of objects and texts, by kind, name and shape. docs/reference/secrets.md lists the rules."""

from reconciler.api.secrets.comparing import equal_but_for_masks, hidden_values
from reconciler.api.secrets.marks import MASK, holds_mask, is_masked, is_secret, is_stand_in, stand_in
from reconciler.api.secrets.objects import mask_object, mask_text
from reconciler.api.secrets.pointers import mask_pointer

__all__ = [
    "MASK",
    "equal_but_for_masks",
    "hidden_values",
    "holds_mask",
    "is_masked",
    "is_secret",
    "is_stand_in",
    "mask_object",
    "mask_pointer",
    "mask_text",
    "stand_in",
]
