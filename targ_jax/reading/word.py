"""Word's `.docx` as blocks."""

import io

from targ_jax.reading.blocks import Block
from targ_jax.reading.html import parse_fragment


def parse_word(content: bytes) -> list[Block]:
    """Tracked deletions, comments, and the pages' headers and footers are left out."""
    import mammoth

    html = mammoth.convert_to_html(
        io.BytesIO(content),
        style_map="p[style-name='Title'] => h0:fresh",
        include_embedded_style_map=False,
        convert_image=mammoth.images.img_element(lambda _: {}),  # which keeps only their alt text
    )
    return parse_fragment(html.value)
