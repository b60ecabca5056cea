"""The parts behind `known_bits`: the domain, its transfer rules, and the solver."""
