"""Answers a command's questions on a real terminal."""

import os
import pty
import select
import subprocess

from tests.world import paydesk_command


def converse(folder, dialogue, *arguments):
    """Waits for each text and types its answer, if it has one. Returns all that was shown."""
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = paydesk_command(*arguments)
    process = subprocess.Popen(command, cwd=folder, start_new_session=True, **streams)
    screen = ""
    try:
        for question, answer in dialogue:
            start, ending = len(screen), "" if answer is None else ": "
            while question not in screen[start:] or not screen.endswith(ending):
                assert select.select([ours], [], [], 60)[0], screen
                screen += os.read(ours, 4096).decode()
            if answer is not None:
                os.write(ours, f"{answer}\n".encode())
        assert process.wait(30) == 0
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)
    return screen
