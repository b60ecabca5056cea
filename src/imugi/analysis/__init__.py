"""Facts about IR, cached until an edit outdates them."""
