"""References, aliases, numbering, lists and deletion."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.model_calls import import_stump, ok, refused


def version_of(client, ref):
    return ok(client.get(f"/v1/models/{ref}"))["version"]


def point(client, name, alias, version):
    return client.put(f"/v1/models/{name}/aliases/{alias}", json={"version": version})


def test_only_the_first_version_and_releases_move_live(client, name):
    assert import_stump(client, name)["aliases"] == ["live"]
    assert import_stump(client, name)["aliases"] == []
    refs = [name, f"{name}@live", f"{name}@latest", f"{name}@1", f"{name}@2"]
    assert [version_of(client, ref) for ref in refs] == [1, 1, 2, 1, 2]
    assert import_stump(client, name, "?release=true")["aliases"] == ["live"]
    assert version_of(client, name) == 3
    assert ok(point(client, name, "live", 1)) == {"model": name, "alias": "live", "version": 1}
    assert version_of(client, name) == 1


def test_a_withdrawn_model_stays_withdrawn(client, name):
    import_stump(client, name)
    ok(client.delete(f"/v1/models/{name}/aliases/live"), 204)
    import_stump(client, name)
    assert "no alias 'live'" in refused(client.get(f"/v1/models/{name}"), 404)
    refused(client.delete(f"/v1/models/{name}/aliases/live"), 404)


def test_deletion_spares_aliased_versions_and_frees_no_number(client, name):
    import_stump(client, name)
    import_stump(client, name)
    ok(point(client, name, "staging", 2))
    assert "staging" in refused(client.delete(f"/v1/models/{name}@2"), 409)
    for unclear in ("", "@latest", "@staging", "@2?all_versions=true"):
        assert "all_versions" in refused(client.delete(f"/v1/models/{name}{unclear}"))
    ok(client.delete(f"/v1/models/{name}/aliases/staging"), 204)
    ok(client.delete(f"/v1/models/{name}@2"), 204)
    refused(client.delete(f"/v1/models/{name}@2"), 404)
    assert version_of(client, f"{name}@latest") == 1
    assert import_stump(client, name)["version"] == 3

    ok(client.delete(f"/v1/models/{name}?all_versions=true"), 204)
    refused(client.get(f"/v1/models/{name}/versions"), 404)
    assert name not in client.get("/v1/models?limit=1000").text
    again = import_stump(client, name)
    assert (again["version"], again["aliases"]) == (4, ["live"])


def test_simultaneous_versions_get_their_own_numbers_and_one_goes_live(client, name):
    with ThreadPoolExecutor(8) as pool:
        made = list(pool.map(lambda _: import_stump(client, name), range(16)))
    assert sorted(each["version"] for each in made) == [*range(1, 17)]
    assert [each["version"] for each in made if each["aliases"]] == [1]


def test_of_a_release_and_a_deletion_at_once_exactly_one_succeeds(client, name):
    import_stump(client, name)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(10):
            version = import_stump(client, name)["version"]
            release = pool.submit(point, client, name, "live", version)
            deletion = pool.submit(client.delete, f"/v1/models/{name}@{version}")
            statuses = release.result().status_code, deletion.result().status_code
            assert statuses in [(200, 409), (404, 204)]


def test_lists_are_paged_and_hold_no_reports(client, name):
    for _ in range(3):
        import_stump(client, name)
    ok(point(client, name, "next", 3))
    first = ok(client.get(f"/v1/models/{name}/versions?limit=2"))
    second = ok(client.get(f"/v1/models/{name}/versions", params={"cursor": first["next"]}))
    versions = first["items"] + second["items"]
    assert [(each["version"], each["aliases"]) for each in versions] == [
        (1, ["live"]),
        (2, []),
        (3, ["next"]),
    ]
    assert second["next"] is None
    assert "report" not in versions[0]
    models = ok(client.get("/v1/models?limit=1000"))["items"]
    assert {"model": name, "versions": 3, "latest": 3, "aliases": {"live": 1, "next": 3}} in models


def test_bad_references_are_refused(client, name):
    import_stump(client, name)
    for unknown in ("x", "@0", "@2", "@2147483648", "@" + "9" * 30, "@nothing"):
        refused(client.get(f"/v1/models/{name}{unknown}"), 404)
    for malformed in ("@", "@1@1", "@-1", "%00", "@%00", "@%C2%B2", "@" + "9" * 5000):
        assert "NAME@3" in refused(client.get(f"/v1/models/{name}{malformed}"))


@pytest.mark.parametrize(
    ("alias", "version", "status"),
    [
        ("latest", 1, 422),
        ("7", 1, 422),
        ("a%00", 1, 422),
        ("live", True, 422),
        ("live", 2**70, 422),
        ("live", 2, 404),
    ],
)
def test_bad_aliases_change_nothing(client, name, alias, version, status):
    import_stump(client, name)
    refused(point(client, name, alias, version), status)
    assert ok(client.get(f"/v1/models/{name}@1"))["aliases"] == ["live"]
