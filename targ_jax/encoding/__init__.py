"""From text to rows of tokens, as each encoder was published to read them."""
