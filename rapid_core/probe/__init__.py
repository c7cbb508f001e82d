"""The probe: whether the green tests mean anything."""
