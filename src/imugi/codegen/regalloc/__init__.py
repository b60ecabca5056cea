"""Register allocation: by priority over live ranges, with splitting, and a checker."""
