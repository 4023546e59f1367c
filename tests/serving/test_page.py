import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from targ_jax.serving.app import make_app
from targ_jax.serving.settings import Settings
from tests.helpdesk import running

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome")
def test_the_page_cites_keeps_text_as_text_and_loads_nothing_from_elsewhere(bot):
    with running(make_app(bot, Settings(api_key="secret"))) as url, sync_playwright() as driver:
        page, loaded, faults = driver.chromium.launch(executable_path=BROWSER).new_page(), [], []
        page.on("request", lambda request: loaded.append(request.url))
        page.on("pageerror", lambda error: faults.append(error))
        expect.set_options(timeout=60_000)
        page.goto(url)

        def say(text):
            page.get_by_label("Question").fill(text)
            page.get_by_role("button", name="Send").click()

        say("Are pets allowed?")
        page.get_by_label("API key").fill("secret")
        say("Are pets allowed?")
        reply = page.locator(".reply")
        expect(reply.locator("p")).to_have_text("Dogs cost 10 pounds.")
        expect(reply.get_by_role("link")).to_have_attribute("href", "https://example.org/pets")
        expect(reply).to_contain_text("% confidence")
        reply.get_by_text("Why").click()
        expect(reply.get_by_role("table")).to_contain_text("topic attention")

        say("What is <b>bold</b>?")
        expect(reply.nth(1).locator("p")).to_contain_text("<img src=x onerror=alert(1)>")
        assert not page.locator("main img, p b").count()
        assert not reply.nth(1).get_by_role("link").count()
    assert not faults
    assert all(address.startswith(url) for address in loaded)
