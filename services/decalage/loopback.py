"""Tells this machine's own addresses from others."""

import ipaddress

DEFAULT_URL = "http://127.0.0.1:8000"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
