"""Keeping credentials out of what Rapid stores.

`values` says which values are secret, `masking` hides them in a text, and `sources` reads a
project's environment and `.env*` files.
"""

from rapid_core.gates.secrets.sources import Secrets, is_env_file, mask_note

__all__ = ["Secrets", "is_env_file", "mask_note"]
