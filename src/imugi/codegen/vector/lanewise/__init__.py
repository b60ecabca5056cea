"""Operations that treat every lane alike. Start with `terms.py`."""
