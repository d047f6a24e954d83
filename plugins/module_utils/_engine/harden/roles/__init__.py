"""Each role says what it wants, from what was seen. The gates act."""
