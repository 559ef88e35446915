"""Turn the signals that end a program into one exception, so that clean-up runs."""

import signal


class Stopped(BaseException):
    """The user or the system asked us to end. `status` is the shell's for that signal."""

    def __init__(self, number: int) -> None:
        self.status = 128 + number


def stop_on_signals() -> None:
    """Raise Stopped at the first signal. Later ones would only cut the clean-up short."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)

    def stop(number: int, _frame: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_IGN)
        raise Stopped(number)

    for number in numbers:
        signal.signal(number, stop)
