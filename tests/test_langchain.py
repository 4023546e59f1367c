import pytest
from langchain_core.messages import AIMessage, HumanMessage
from langchain_tests.integration_tests import RetrieversIntegrationTests

from targ_jax import Targ
from targ_jax.langchain import TargRetriever
from tests.helpdesk import write_faq


@pytest.fixture
def bot(tiny_defaults, tmp_path):
    return Targ.load(knowledge=write_faq(tmp_path))


class TestStandard(RetrieversIntegrationTests):
    retriever_constructor = TargRetriever
    retriever_query_example = "Are pets allowed?"

    @pytest.fixture(autouse=True)
    def _load(self, bot):
        self.bot = bot

    @property
    def retriever_constructor_params(self):
        return {"bot": self.bot, "k": 2}


def test_documents_carry_the_evidence(bot):
    history = [HumanMessage("Hello"), AIMessage("Hi.")]
    (found,) = TargRetriever(bot=bot).invoke("Pets?", history=history, where={"plan": "Pro"})
    assert (found.id, found.page_content) == ("pets", "Dogs cost 10 pounds.")
    assert (found.metadata["url"], found.metadata["plan"]) == ("https://example.org/pets", "Pro")
