"""The code under review."""

from collections.abc import Callable


def retry(send: Callable[[], bool]) -> None:
    while not send():
        pass
