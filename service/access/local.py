"""What a service without keys asks instead: that the caller is a program on this machine."""

import re

from service.errors import Forbidden

_LOOPBACK_HOST = re.compile(rb"(localhost\.?|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
_PROXY_HEADERS = (b"forwarded", b"x-forwarded-", b"x-real-ip", b"via")
_REMEDY = "Once a key exists this is allowed: `treeserve keys create --role admin NAME`."


def require_local(headers: dict[bytes, bytes]) -> None:
    host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
    if not _LOOPBACK_HOST.fullmatch(host):  # a web page can point its own name at 127.0.0.1
        fault = "whose Host is not localhost, 127.0.0.1 or [::1]"
    elif origin is not None and origin != b"http://" + host:
        fault = "from another site's page (Origin)"
    elif headers.get(b"sec-fetch-site", b"none") not in (b"none", b"same-origin"):
        fault = "from another site's page (Sec-Fetch-Site)"
    elif proxied := [name for name in headers if name.startswith(_PROXY_HEADERS)]:
        fault = f"that came through a proxy ({proxied[0].decode('latin-1')})"
    else:
        return
    raise Forbidden(f"This service has no API key, so it refuses a request {fault}. {_REMEDY}")
