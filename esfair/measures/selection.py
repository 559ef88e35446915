"""Who makes the cut: a group's selection rate beside everyone else's."""

from esfair.measures.columns import Column, check_length, member_flags


def impact_ratio(selected: Column, members: Column) -> float | None:
    """The group's chance of being selected over that of everyone else.

    The ratio of the four-fifths rule (Uniform Guidelines on Employee Selection Procedures, 1978):
    (selected members / members) / (selected others / others). Both columns have a row for each
    item that could have been selected; an unknown item is one of the others. From 0 up; 1 is
    parity, and more favours the group. None if either side is empty or no other is selected.

    >>> impact_ratio(selected=[1, 1, 1, 0, 0, 0], members=[0, 0, 1, 0, 1, 1])
    0.5
    """
    chosen, inside = member_flags(selected, "selected"), member_flags(members, "members")
    check_length(inside, "members", len(chosen))
    return impact_ratio_of_counts(
        int((chosen & inside).sum()), int(chosen.sum()), int(inside.sum()), len(inside)
    )


def impact_ratio_of_counts(
    selected_members: int, selected: int, members: int, total: int
) -> float | None:
    """`impact_ratio` from counts, which may be summed over many searches.

    >>> impact_ratio_of_counts(selected_members=2, selected=10, members=500, total=1000)
    0.25
    """
    selected_others, others = selected - selected_members, total - members
    if min(selected_members, selected_others, members, others) < 0:
        raise ValueError(
            f"got {selected_members} of {selected} selected and {members} of {total} in all, "
            "expected each count of members to be from 0 to its total"
        )
    if not (members and others and selected_others):
        return None
    return selected_members * others / (members * selected_others)
