"""Chooses the evidence: by search alone, or corrected by a trained head, whose inputs are here."""
