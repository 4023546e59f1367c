"""What site generators add to Markdown, and readers never see."""

import re

_KEY_LINE = r"(?:[\w-]+ ?[:=].*|[ \t#\[-].*|)\n"
_FRONT_MATTER = re.compile(rf"\A(---|\+\+\+)\n(?=[\w-]+ ?[:=])(?:{_KEY_LINE}){{1,500}}?\1(?:\n|\Z)")
_TITLE = re.compile(r"""(?m)^title ?[:=] *["']?(\w.*?)["']? *$""")
_LABEL = re.compile(r"""\b(?:label|title)=["']([^"']+)""")
_CLOSED = re.compile(r"</([A-Z][a-z][\w.]*)>")
# Every repeat is bounded, so that a tag which is never closed costs no more than any other.
_SYNTAX = re.compile(
    r"""
      (?P<code> ^[ >]*(?P<fence>```+|~~~+)[^`\n]*\n (?s:.*?) (?:^[ >]*(?P=fence)|\Z)
              | ``[^\n]{1,1000}?`` | `[^`\n]{1,1000}` )
    | \{%-?\ *comment\ *-?%\} (?s:.{0,5000}?) \{%-?\ *endcomment\ *-?%\}
    | \{/\* (?s:.{0,5000}?) \*/\}
    | (?P<tag> \{% [^%]{0,1000} %\} | \{\{[<%] [^{}]{0,1000} \}\} )
    | ^\{\{ [^{}\n]{0,200} \}\}\ *$
    | ^import\ (?:[\w*, ]{0,200}|[\w, ]{0,50}\{[^{}]{0,1000}\}\ )(?:from\ )?["'][^"'\n]+["'];?\ *$
    | ^export\ (?:const|default|function)\ .* (?:\n.+){0,100}
    | ^\ *:::+\ *\{?[\w.-]*\}? (?P<title>.*)
    | ^\ *(?:!!!|\?\?\?\+?)\ [\w-]+ (?:\ +"(?P<quoted>.*)")?\ *$
    | (?<=^>\ ) \[![A-Z]+\]
    | \ \{\#[\w-]+\}\ *$
    | (?P<component> </?(?P<name>[A-Z][a-z][\w.]*) (?:\s(?:[^<>{}]|\{[^<]{0,300}?\}){0,500}?)? /?> )
    """,
    re.VERBOSE | re.MULTILINE,
)


def front_matter(text: str) -> tuple[str, str]:
    """Its title, if it has one, and the text that follows."""
    if not (found := _FRONT_MATTER.match(text)):
        return "", text
    title = _TITLE.search(found[0])
    return title[1] if title else "", text[found.end() :]


def without_site_syntax(text: str) -> str:
    """Without imports, components, template tags and the fences of notes. Their titles stay."""
    components = set(_CLOSED.findall(text))

    def visible(found: re.Match[str]) -> str:
        is_placeholder = found["name"] and not (found["name"] in components or "/>" in found[0])
        if found["code"] or is_placeholder:
            return found[0]
        label = _LABEL.search(found["component"] or found["tag"] or "")
        title = label[1] if label else found["title"] or found["quoted"] or ""
        return f"{title.strip(' []').rstrip(':')}: " if title.strip() else ""

    return _SYNTAX.sub(visible, text)
