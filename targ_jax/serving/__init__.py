"""A responder behind HTTP: OpenAI's chat API, search, metrics, and a page to chat on."""
