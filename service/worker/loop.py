import signal


def run() -> None:
    signal.pause()
