"""What the summary and the report both say. ``noun`` is "label", "mark" or `MAJORITY`."""

MAJORITY = "majority label"
NO_VERDICT = (
    "The features say too little about the labels",
    "The features say too little about the marks",
    "The features say too little about the triplets",
    "Too few items have two votes",
)
"""How the library's warnings begin, where a summary says the same."""


def count(n: int, noun: str) -> str:
    """``n`` with its noun, in the plural unless it is one."""
    return f"{n:,} {noun}{'' if n == 1 else 'es' if noun.endswith(('s', 'ch')) else 's'}"


def unreliable(noun: str) -> str:
    if noun == MAJORITY:
        return "Too few items have two votes, and no features help, so the votes cannot be judged."
    return f"The features say too little about the {noun}s to judge them."


def what_might_help(noun: str) -> str:
    if noun == MAJORITY:
        return "Have some items voted on twice, mark some as gold, or give features that tell."
    more = "rows of each class" if noun == "label" else "pairs" if noun == "mark" else "triplets"
    return (
        f"That does not show the {noun}s to be right, or wrong. Check that they belong to these "
        f"rows and that no useful column was left out. Better features, or more {more}, may help."
    )


def share_range(noise_range: tuple[float, float]) -> str:
    """Such as "between 7% and 18%"."""
    low, high = (f"{end:.{0 if noise_range[1] >= 0.1 else 1}%}" for end in noise_range)
    return f"about {low}" if low == high else f"between {low} and {high}"


def count_range(noise_range: tuple[float, float], n: int) -> str:
    """Such as "70 to 180 of 1,000"."""
    ends = dict.fromkeys(f"{round(end * n):,}" for end in noise_range)
    return f"{' to '.join(ends)} of {n:,}"


def why_a_range(noun: str) -> str:
    if noun == MAJORITY:
        return (
            "The low end rests on the items where the consensus overrules the majority. The high "
            "end allows for mistakes that all annotators share, which leave no trace in the votes."
        )
    if noun == "triplet":
        return "Where two rows are about equally near, either answer counts as nearly right."
    one = "One label a row cannot tell class" if noun == "label" else "Marks alone cannot tell"
    return (
        f"{one} overlap from noise. The low end puts every doubtful {noun} down to overlap, "
        "and the high end counts each as wrong. Mistakes that agree with the features are in "
        "neither."
    )


def from_reviews(n: int, one_sided: bool) -> str:
    if one_sided:
        return (
            f"So far the reviews ({n:,}) cover only the top of the list, some of the labels, or "
            "mistakes alone. The estimate may be biased, so its range is kept wide."
        )
    return f"That is a 90% interval, from the model and {count(n, 'review')}. More will narrow it."


def many_removals(removed: int, decided: int) -> str | None:
    """A warning, if more than a few of the decisions are removals."""
    if removed <= max(2, decided / 10):
        return None
    return (
        f"{removed:,} of the {decided:,} decisions are removals, which teach the model nothing. If "
        "they were made for wrong labels, the estimate is too low: change such labels instead."
    )


def copies_found(repeats: int, conflicting: int) -> str:
    found = f"{count(repeats, 'row')} {'repeats' if repeats == 1 else 'repeat'} an earlier row"
    labels = f"differ in {count(conflicting, 'set')} of copies" if conflicting else "agree"
    return f"{found}, exactly or nearly. The labels {labels}."
