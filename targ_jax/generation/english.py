"""The little grammar that the verifier needs: closed classes of English words."""

import re

_AUXILIARY = "do|does|did|am|is|are|was|were|can|could|may|will|would|should|must|have|has"
_PRONOUNS = ("i", "you", "we", "they", "he", "she", "it", "there")
_INVERTED = re.compile(rf"(?i)(?:^|, |\b(?:so|and|but|also) )({_AUXILIARY}) (\w+)(.*)")
_INDIRECT = re.compile(r"(?i)\b(?:whether|(?:know|me|check|see|wondering|confirm|out|ask) if) (.*)")
_OPEN = re.compile(r"(?i)\b(?:what|how|where|when|which|who|why)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![a-z])|\s*\n\s*")
_BEFORE_QUESTION = re.compile(
    rf"(?i)(?!(?:{_AUXILIARY}|wh\w+|how|shall|if)\b)((?:\S+ ){{2,}}?\S+?)"
    rf"(?:[,;:]| [-\u2013\u2014]) (?:so |and )?"
    rf"(?:{_AUXILIARY}|wh\w+|how|shall|any\w*|ok\w*|right)\b"
)
_BETWEEN_FIGURES = re.compile(r"(\d[^\d]*?),? (?:and|but|while|whereas) (?=(?:[^\d\s]+ ){2,}\D*\d)")
_OPENING = re.compile(
    r"(?i)\W*(?:(yes|yeah|yep|sure|certainly|absolutely|of course|correct|right)|"
    r"(?:(?:sorry|unfortunately|sadly|i.m afraid),? )?(?:no|nope|not(?=[,.!])))\b"
    r"\s*(?:[,.!:;\u2013\u2014-]+\s*|$|(?=(?:i|you|we|they|it|there|the)\b))"
)
_LIMITERS = {
    "a condition": "if|when|provided that|provided(?= (?:you|the|a|it)\\b)|as long as|subject to|"
    "only|once|unless|otherwise",
    "an exception": "unless|except\\w*|excluding|apart from|other than",
    "a least": "at least|minimum|or more|or over|more than|over(?= \\W?\\d)",
    "a most": "up to|at most|maximum|within|limit|limited|less than|under(?= \\W?\\d)",
    "an earlier time": "before|until|in advance|prior",
    "a doubt": "might|usually|normally|typically|generally|sometimes|may (?:be|apply|take|need)",
}
_LIMITER = {name: re.compile(rf"(?i)\b(?:{words})\b") for name, words in _LIMITERS.items()}
_NEXT_STEP = re.compile(r"(?i)(?:then|next|after that|afterwards|finally|once)\b")
_BEFORE_OBJECT = re.compile(r"(?:Please )?(\w+) (?:an?|the|your|our|any|it|them|us)\b")
_SUBORDINATORS = ("if", "when", "while", "unless", "before", "after", "during", "without", "only")
_DENIAL = re.compile(r"(?i)\b(?:no|not|never|cannot|none|non|neither)\b|n['\u2019]t\b")
_FUNCTION_WORDS = (
    f"{_AUXILIARY}|{'|'.join(_PRONOUNS)}|a|an|the|this|that|these|those|my|your|our|their|its|his|"
    "her|me|us|them|be|been|and|or|but|so|as|of|to|in|on|at|by|for|from|with|into|per|s|t|ll|re|"
    "ve|d|m|what|which|who|how|where|yes|any|each|all|also|just|then|than|please"
)
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split("|"))


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text.strip()) if sentence]


def closing(reply: str) -> str:
    """The question that it ends with, if that follows another sentence."""
    last = "".join(sentences(reply)[1:][-1:])
    return last if last.endswith("?") else ""


def statements(text: str) -> list[str]:
    """Its sentences, without an opening yes or no, and without any questions."""
    found = []
    for sentence in sentences(opening(text)[1]):
        if not sentence.endswith("?"):
            found.append(sentence)
        elif before := _BEFORE_QUESTION.match(sentence):
            found.append(f"{before[1]}.")
    return found


def points(text: str) -> list[str]:
    """Its statements, cut again where one gives a figure for each of two things."""
    return [
        point
        for statement in statements(text)
        for point in _BETWEEN_FIGURES.sub("\\1\n", statement).split("\n")
    ]


def opening(reply: str) -> tuple[bool | None, str]:
    """Whether it opens with a yes or a no, if with either, and the rest of it."""
    if not (found := _OPENING.match(reply)):
        return None, reply
    rest = reply[found.end() :]
    return bool(found[1]), rest[:1].upper() + rest[1:]


def as_statement(question: str) -> str:
    """What a yes would affirm: "Do they take cards?" as "They do take cards."."""
    text = question.rstrip("?. ")
    if found := _INVERTED.search(text):
        verb, subject, rest = found.groups()
        text = f"{subject} {verb.lower()}{rest}" if subject.lower() in _PRONOUNS else subject + rest
    if found := _INDIRECT.search(text):
        text = found[1]
    return f"{text[:1].upper()}{text[1:]}."


def asks_yes_or_no(turn: str) -> bool:
    return "?" in turn and not _OPEN.search(turn)


def limits(text: str) -> set[str]:
    """The kinds of condition, bound or hedge that it has."""
    return {name for name, pattern in _LIMITER.items() if pattern.search(text)}


def goes_on(sentence: str) -> bool:
    """Whether it is a next step or an instruction, which opens with a verb and its object."""
    first = (found := _BEFORE_OBJECT.match(sentence)) and found[1].lower()
    instructs = first and first not in FUNCTION_WORDS and first not in _SUBORDINATORS
    return bool(instructs or _NEXT_STEP.match(sentence))


def denies(text: str) -> bool:
    return bool(_DENIAL.search(text))
