import re


def test_the_docs_page_needs_no_other_host(client):
    page = client.get("/docs")
    assert "//" not in page.text
    assert '"validatorUrl": null' in page.text
    addresses = re.findall(r"""(?:href=|src=|url: )["']([^"']+)""", page.text)
    replies = [client.get(page.url.join(address)).raise_for_status() for address in addresses]
    assert {reply.url.path.rpartition(".")[2] for reply in replies} == {"css", "js", "json", "png"}
    styles = next(reply.text for reply in replies if reply.url.path.endswith(".css"))
    assert not re.search(r"""@import|url\(["']?(https?:)?//""", styles)


def test_an_unknown_asset_is_a_problem(client):
    reply = client.get("/docs/assets/absent.js")
    assert (reply.status_code, reply.json()["status"]) == (404, 404)
