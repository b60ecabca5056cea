"""Proofs by Z3 that rules and transfer functions are right."""
