"""The expression language of rules, selection patterns and instruction semantics."""
