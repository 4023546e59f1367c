"""The search as a LangChain retriever. It needs the `langchain` extra."""

from typing import Any

from langchain_core.callbacks import (
    AsyncCallbackManagerForRetrieverRun,
    CallbackManagerForRetrieverRun,
)
from langchain_core.documents import Document
from langchain_core.messages import convert_to_openai_messages
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import run_in_executor

from targ_jax.responder import Responder


class TargRetriever(BaseRetriever):
    """Gives `bot.search` as documents.

    `invoke` may also be given `k`, `where`, and the earlier messages as `history`.
    """

    bot: Responder
    k: int = 4
    where: dict[str, Any] | None = None

    def _get_relevant_documents(
        self, query: str, *, run_manager: CallbackManagerForRetrieverRun | None, **given: Any
    ) -> list[Document]:
        turns: list[Any] = [*convert_to_openai_messages(list(given.get("history", ()))), query]
        found = self.bot.search(turns, given.get("k", self.k), given.get("where", self.where))
        names = ("topic", "question", "source", "url", "probability")
        return [
            Document(e.text, id=e.id, metadata=e.metadata | {n: getattr(e, n) for n in names})
            for e in found
        ]

    async def _aget_relevant_documents(
        self, query: str, *, run_manager: AsyncCallbackManagerForRetrieverRun, **given: Any
    ) -> list[Document]:
        search = self._get_relevant_documents
        return await run_in_executor(None, search, query, run_manager=None, **given)
