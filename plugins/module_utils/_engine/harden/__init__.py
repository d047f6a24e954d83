"""Each role declares the edits that it wants. Shared code plans, applies, records and undoes them."""
