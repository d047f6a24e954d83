"""How much of each list the page is given. Its totals are of all rows, and so are the CSV files."""

MOST_ROWS = 2000
"""Of each list over time."""
MOST_OF_A_CAUSE = 50
"""The exits of each cause that are listed, however old."""
MOST_ASKED = 500
"""Likewise, of the jobs that explain was asked about."""
MOST_SEARCHED = 50_000
"""The exits that a search finds."""
MOST_MARKS = 20
MOST_OUTCOMES = 200
"""Of the nodes, the accounts and the causes with the most failures."""
