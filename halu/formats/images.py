"""The images that a data set names. They are sent to systems and models, so they must be its own files.

An image is a URL, or a path within the data set's own folder once links are resolved. Keep the images beside a file
that you move, and write the output of `halu data convert` into the same folder.
"""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from halu.memory_points.history import History, Message, Question

Showing = TypeVar("Showing", Message, Question)


def located(image: str, folder: Path) -> str:
    """An absolute path within the folder, or a web address as it is. Raises `ValueError` for any other."""
    if image.startswith(("http://", "https://", "data:")):
        return image
    path = (folder / image.replace("\\", "/")).resolve()
    if not path.is_relative_to(folder.resolve()):
        raise ValueError(f"the image {image!r} is outside the data's folder, {folder.resolve()}")
    return str(path)


def images_of(history: History) -> set[str]:
    messages = {image for message in history.messages.values() for image in message.images}
    return messages.union(*(q.images for session in history.sessions for q in session.questions))


def with_images(history: History, renamed: Callable[[str], str]) -> History:
    def changed(part: Showing) -> Showing:
        return part.model_copy(update={"images": tuple(map(renamed, part.images))}) if part.images else part

    if not images_of(history):
        return history
    sessions = (
        replace(s, messages=tuple(map(changed, s.messages)), questions=tuple(map(changed, s.questions)))
        for s in history.sessions
    )
    return replace(history, sessions=tuple(sessions))
