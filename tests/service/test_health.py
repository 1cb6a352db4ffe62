def test_a_running_server_is_live_and_ready(client):
    for probe in ("live", "ready"):
        assert client.get(f"/health/{probe}").json() == {"status": "ok"}
