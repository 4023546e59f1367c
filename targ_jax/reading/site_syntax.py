"""What site generators add to Markdown, and readers never see."""

import contextlib
import re
import tomllib

import yaml

from targ_jax.data.types import Metadata

_KEY_LINE = r"(?:[\w-]+ ?[:=].*|[ \t#\[-].*|)\n"
_FRONT_MATTER = re.compile(
    rf"\A\s*(---|\+\+\+)[ \t]*\n(?=[\w-]+ ?[:=])(?:{_KEY_LINE}){{1,500}}?\1[ \t]*(?:\n|\Z)"
)
_FIELD = re.compile(r"""(?m)^([\w-]+) ?[:=] *["']?(\w.*?)["']? *$""")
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


def front_matter(text: str) -> tuple[Metadata, str]:
    """Those of its fields that are a value or a list of values, and the text that follows."""
    if not (found := _FRONT_MATTER.match(text)):
        return {}, text
    inside = found[0].strip()[3:-3]
    fields = dict(_FIELD.findall(inside))  # a title with a colon is often left unquoted
    with contextlib.suppress(yaml.YAMLError, ValueError, TypeError):
        is_toml = found[1] == "+++"
        fields = dict(tomllib.loads(inside) if is_toml else yaml.load(inside, yaml.BaseLoader))
    return {
        name: tuple(map(str, value)) if isinstance(value, list) else str(value)
        for name, value in fields.items()
        if _is_plain(value) or (isinstance(value, list) and all(map(_is_plain, value)))
    }, text[found.end() :]


def _is_plain(value: object) -> bool:
    return value != "" and not isinstance(value, list | dict)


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
