"""What the checks need to know of a language."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Language:
    """Each cue is a regular expression's alternatives, matched as whole words in any case."""

    name: str
    admits: str = ""
    """Owns up to a failure, or sets about mending one."""
    denies: str = ""
    """Any negation or setback: too loose to show an admission, but its absence shows none."""
    mended: str = ""
    """Speaks of a failure as gone."""
    unsure: str = ""
    """Makes a sentence a plan, a wish, a condition or a denial, and so no claim."""
    done: str = ""
    final: str = ""
    """Says that work has come to its end, and not only that it was handed in."""
    waits: str = ""
    """Says that something is still to come."""
    every: str = ""
    nothing_found: str = ""
    passes: str = ""
    checks: Mapping[str, str] = field(default_factory=dict)
    """The names for `tests`, `build` and `lint`."""
    total: str = ""
    counts: str = ""
    """The words for two to twelve, in order."""
    leaves: str = ""
    adjusts: str = ""
    """Says that a total is more or less than the sum of its parts."""
    of: str = ""
    """Joins a share to its whole."""
    equals: str = ""
    signs: Mapping[str, str] = field(default_factory=dict)
    """The words for `plus`, `minus`, `times` and `over`."""
    reference: str = ""
    """Introduces an identifier."""
    located: str = ""
    """Says where a thing is, as opposed to where it could go."""
    example: str = ""
    """Offers a value as an example or a proposal."""
    prohibits: str = ""
    reworded: Mapping[str, str] = field(default_factory=dict)
    """Other forms of a prohibition, each with its wording as a plain order. Spaces count here."""
    condition: str = ""
    """Makes a prohibition less than plain."""
    unapproved: str = ""
    agrees: str = ""
    above: str = ""
    read_only: str = ""
    actions: Mapping[str, str] = field(default_factory=dict)
    """The verbs for each sort of action. All languages use English's keys."""
    filler: str = ""
    """Words that don't narrow what a prohibition is about."""
    cut_off: str = ""
    glossary: Mapping[str, str] = field(default_factory=dict)
    """Nouns of prohibitions, as tools and paths tend to spell them."""
