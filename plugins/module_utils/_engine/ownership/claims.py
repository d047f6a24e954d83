"""Which starters claim each job tree."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from .starters import Starter
from .trees import Tree


def _claims(starter: Starter, tree: Tree, occupied: Collection[tuple[str, str]]) -> bool:
    """Occupied are the trees in which the starter has a descendant, each as its base and key."""
    if starter.doubt:
        return True
    if (tree.base, tree.key) in occupied:
        return True
    if starter.is_named_by(tree.key):
        return True
    # Until its job shows where it runs, a STARTER.EXECUTE could have changed the first half of the name.
    return not occupied and starter.shares_slot_with(tree.key)


def find_claims(
    trees: Sequence[Tree], starters: Sequence[Starter], tree_of: Mapping[int, Tree], ancestor_of: Mapping[int, int]
) -> dict[str, tuple[Starter, ...]]:
    """By the tree's id."""
    occupied: dict[int, set[tuple[str, str]]] = {}
    for pid, ancestor in ancestor_of.items():
        if tree := tree_of.get(pid):
            occupied.setdefault(ancestor, set()).add((tree.base, tree.key))
    claims = {}
    for tree in trees:
        claims[tree.id] = tuple(one for one in starters if _claims(one, tree, occupied.get(one.pid, ())))
    return claims
