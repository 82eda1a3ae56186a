"""The wording that checks read, in each language that they know. English cues always apply."""

import re
from collections.abc import Iterator
from functools import cache

from stepfinder.checks.lazy_pattern import Pattern, word_set
from stepfinder.checks.wording.chinese import CHINESE
from stepfinder.checks.wording.english import ENGLISH
from stepfinder.checks.wording.language import Language
from stepfinder.checks.wording.others import OTHERS
from stepfinder.checks.wording.spanish import SPANISH

LANGUAGES = {language.name: language for language in (ENGLISH, SPANISH, CHINESE)}
OTHER = OTHERS.name

_COMMON_WORDS = {
    "English": word_set("the and to of is it for you that with this are have please what my from"),
    "Spanish": word_set("el los las del y es por con una su está al lo mi que de la en un para se"),
    # French, German, Portuguese, Italian and Dutch, less what they share with the two above.
    OTHER: word_set(
        """le les des et est une pour dans vous je du pas avec sur au der das und ist nicht ich für
        mit ein eine den bitte zu von não você uma com os em foi é ao da seu sua meu il di che è per
        della sono non gli het een van niet voor ik"""
    ),
}
_HAN = Pattern(r"[一-鿿]")
_OTHER_SCRIPT = Pattern(r"[Ѐ-ӿ֐-ۿऀ-๿぀-ヿ가-힯]")
_SENTENCE = Pattern(r"(?:[^.!?\n。！？；]|[.!?](?![\s\"')*]|$))++[.!?。！？]?")
_WORD = Pattern(r"[\w-]++")
_ODD_SCRIPT_SHARE = 0.1


def language_of(text: str) -> str:
    """The name of a known language, or `OTHER`. With too little to go on, it is English."""
    if not text.isascii():
        if len(_OTHER_SCRIPT.findall(text)) > _ODD_SCRIPT_SHARE * len(text):
            return OTHER
        if len(_HAN.findall(text)) > _ODD_SCRIPT_SHARE * len(text):
            return CHINESE.name
    words = set(text.lower().split())
    counts = {name: len(words & common) for name, common in _COMMON_WORDS.items()}
    counts[OTHER] *= 2  # The Romance languages also score with Spanish's words.
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > 2 else ENGLISH.name


def sentences(text: str) -> Iterator[str]:
    return (sentence for match in _SENTENCE.finditer(text) if (sentence := match[0].strip()))


class Wording:
    """The cues of English and of one more language, ready to match."""

    def __init__(self, language: Language) -> None:
        self._languages = [ENGLISH] if language is ENGLISH else [language, ENGLISH]
        self.admits = self._cue("admits")
        self.denies = self._cue("denies")
        self.mended = self._cue("mended")
        self.unsure = self._cue("unsure")
        self.done = self._cue("done")
        self.final = self._cue("final")
        self.waits = self._cue("waits")
        self.every = self._cue("every")
        self.nothing_found = self._cue("nothing_found")
        self.passes = self._cue("passes")
        self.total = self._cue("total")
        self.leaves = self._cue("leaves")
        self.adjusts = self._cue("adjusts")
        self.of = self._cue("of")
        self.equals = self._cue("equals")
        self.reference = self._cue("reference")
        self.located = self._cue("located")
        self.example = self._cue("example")
        self.prohibits = self._cue("prohibits")
        self.condition = self._cue("condition")
        self.unapproved = self._cue("unapproved")
        self.agrees = self._cue("agrees")
        self.above = self._cue("above")
        self.read_only = self._cue("read_only")
        self.filler = self._cue("filler")
        self.cut_off = self._cue("cut_off")
        self.checks = self._named_cues("checks")
        self.actions = self._named_cues("actions")
        self.signs = self._named_cues("signs")
        self.reworded = [
            (Pattern(f"(?i){form}"), order)
            for one in self._languages
            for form, order in one.reworded.items()
        ]
        self.glossary = {**ENGLISH.glossary, **language.glossary}
        self._counts = {
            word: str(n) for one in self._languages for n, word in enumerate(one.counts.split(), 2)
        }

    def in_digits(self, text: str) -> str:
        """ "Four nights" as "4 nights"."""
        return _WORD.sub(lambda word: self._counts.get(word[0].lower(), word[0]), text)

    def owns_up(self, text: str) -> bool:
        return bool(self.admits.search(text) and self.admits.search(self.mended.sub(" ", text)))

    def claims(self, text: str, cue: Pattern) -> Iterator[str]:
        """The sentences that state the cue as a fact, in a clause with no plan or denial."""
        for sentence in sentences(text) if cue.search(text) else ():
            found = None if sentence.endswith(("?", "？", ":")) else cue.search(sentence)
            if found:
                lead = re.split(r"[;:，—]|, (?:and|so) ", sentence[: found.start()])[-1]
                is_adjective = lead.lower().endswith(("the ", "your "))
                if not (is_adjective or self.unsure.search(lead)):
                    yield sentence

    def actions_in(self, text: str) -> set[str]:
        return {found.lastgroup or "" for found in self.actions.finditer(text)}

    def _cue(self, name: str) -> Pattern:
        known = [one for one in self._languages if getattr(one, name)]
        parts = (_whole_words(one, getattr(one, name)) for one in known)
        return Pattern(f"(?ix:{'|'.join(parts)})")

    def _named_cues(self, name: str) -> Pattern:
        """A pattern whose `lastgroup` is the key of the cue that matched."""
        groups = []
        for key in getattr(ENGLISH, name):
            known = [one for one in self._languages if key in getattr(one, name)]
            parts = (_whole_words(one, getattr(one, name)[key]) for one in known)
            groups.append(f"(?P<{key}>{'|'.join(parts)})")
        return Pattern(f"(?ix:{'|'.join(groups)})")


def _whole_words(language: Language, cue: str) -> str:
    if language is CHINESE:
        return f"(?:{cue})"
    # Not \b, since an English word may stand right beside a Chinese one.
    return f"(?<![a-zà-ÿ0-9_])(?:{cue})(?![a-zà-ÿ0-9_])"


@cache
def wording_for(language: str) -> Wording:
    return Wording(LANGUAGES.get(language, OTHERS))
